"""The phrases that a background or a concept can be named with. Dashes stand for spaces."""

_PLACES = """
    grass a-lawn a-sports-field a-stadium a-crowd a-race-track a-road asphalt a-pavement a-street
    a-car-park a-railway a-runway buildings a-brick-wall a-plain-wall concrete a-fence a-roof
    the-sky clouds a-sunset the-night fog rain snow ice rock a-cliff stones gravel sand a-desert
    soil mud mountains a-forest trees leaves bamboo bushes flowers dry-grass a-farm-field straw
    the-sea waves a-beach a-lake a-river an-underwater-scene a-coral-reef a-swimming-pool a-marsh
    a-cave a-garden a-living-room a-kitchen a-bedroom a-bathroom an-office a-shop a-restaurant
    a-workshop a-factory a-laboratory a-hospital a-gym a-stage a-classroom a-cage a-car's-interior
    a-wooden-floor a-table a-carpet tiles a-sofa a-blanket fabric curtains paper cardboard metal
    plastic glass leather skin hair fur a-white-backdrop a-black-backdrop a-grey-backdrop
    a-blue-backdrop a-green-backdrop a-red-backdrop a-pink-backdrop a-purple-backdrop
    a-brown-backdrop a-yellow-backdrop shadows blur smoke fire bright-lights
"""
_THINGS = """
    a-person a-face a-hand fingers an-arm legs feet a-child clothes a-hat a-helmet glasses gloves
    shoes a-uniform jewellery a-watch a-bag an-umbrella a-collar a-lead a-saddle a-rope a-net
    lettering a-watermark a-caption handwriting numbers a-date a-letter-of-the-alphabet a-logo
    a-stamp a-sticker a-label a-price-tag a-barcode a-QR-code a-signature an-icon an-emoji
    an-arrow a-cross a-circle a-ring a-square a-triangle a-star a-heart a-dot a-line stripes a-grid
    a-checked-pattern a-frame a-dark-corner a-colour-chart a-scale-bar a-ruler a-tape-measure
    pen-marks a-pen a-coin a-key scissors a-knife a-hammer a-spanner a-needle a-syringe a-tube
    cables a-bandage an-implant bubbles droplets glare dust scratches a-stain a-sign a-flag a-pole
    a-lamp a-window a-door stairs a-chair a-shelf a-box a-basket a-bucket a-bottle a-cup a-plate
    a-bowl cutlery food fruit a-book a-screen a-keyboard a-phone a-camera a-microphone a-clock
    a-toy a-ball a-balloon a-candle a-potted-plant a-branch a-car a-lorry a-bicycle a-wheel a-boat
    an-aeroplane a-dog a-cat a-bird a-horse a-fish an-insect
"""
PLACES = [one.replace("-", " ") for one in _PLACES.split()]
PHRASES = PLACES + [one.replace("-", " ") for one in _THINGS.split()]
