from pixelproof.data import natural_key


def classes(catalogue):
    return tuple(sorted(set(catalogue.labels), key=natural_key))


def labels(catalogue):
    return {entry.path: entry.problem or entry.label for entry in catalogue.entries}
