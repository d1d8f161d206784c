# From the repository's root: docker build -f deploy/Dockerfile -t shortcut-audit:0.1.0 .
#
# PyPI's torch brings its CUDA libraries, so this one image serves CPU and GPU nodes. For a much
# smaller one without GPU support, set TORCH_INDEX to PyTorch's index of CPU wheels.
FROM python:3.11-slim-bookworm
ARG TORCH_INDEX=""

# KubeRay's probes may call wget, and torch.compile needs a compiler.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ wget wordnet-base \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/shortcut-audit
COPY constraints.txt .
RUN pip install --no-cache-dir --constraint constraints.txt \
    ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch torchvision
COPY README.md pyproject.toml ./
COPY audit audit
COPY jobs jobs
RUN pip install --no-cache-dir --constraint constraints.txt .

# Ray's head asks three cloud-metadata addresses at start-up unless this file is in its home.
RUN useradd --uid 1000 --create-home ray \
    && echo '{}' > /home/ray/ray_bootstrap_config.yaml
USER 1000
# GKE mounts the GPU driver in that folder, and tells no program of it.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    HOME=/home/ray \
    AUDIT_RUNS=/shared/runs \
    AWS_EC2_METADATA_DISABLED=true \
    HF_HUB_DISABLE_TELEMETRY=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
