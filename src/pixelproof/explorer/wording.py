"""What the browser calls the options of `train`."""

import re

from pixelproof.options import INFO

CHOICES = {
    "task": {
        "classification": "Name each image's class",
        "multilabel": "Give each image its tags",
        "regression": "Estimate a number",
        "anomaly": "Spot what is not normal",
        "segmentation": "Outline regions",
        "detection": "Find and count objects",
    },
    "preset": {"fast": "Fastest", "balanced": "Balanced", "best": "Most accurate, and slow"},
}
_PHRASES = {
    "with --test or --on DATA": "on new labelled images",
    "--split-like RUN": "--split-like",
    "with `pixelproof evaluate`": "under Evaluate",
    "`pixelproof predict`": "Predict",
    "; --format json lists them all": "",
    "; pixelproof audit --format json lists them all": "",
}
_COMMAND = re.compile(r" ?Run: `pixelproof [^`]*`")
_OPTION = re.compile(r"(?<![^\s(`])--(no-)?([a-z][a-z-]*[a-z])(?: ([a-z]+))?")
_CODE = re.compile(r"<code>([^<]*)</code>")
# Scripts, styles and pictures, the command that repeats a run, a file's name, and any other tag.
_NOT_PROSE = re.compile(
    r'(<(script|style|svg|pre)\b.*?</\2>|<span class="path">.*?</span>|<[^>]*>)', re.DOTALL
)
_FOR_A_TERMINAL = re.compile(r'<span class="command-line">.*?</span>', re.DOTALL)


def option_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def as_settings(arguments: str) -> str:
    """
    >>> as_settings("--models pixels --split random --no-test")
    'Models pixels; Split random; No test'
    """
    first, *others = f" {arguments}".split(" --")
    named = (each.partition(" ") for each in others)
    titled = (option_title(name.replace("-", "_")) + gap + value for name, gap, value in named)
    return "; ".join(titled) or first.strip()


def for_browser(message: str) -> str:
    """With the names of the form's fields in place of the command line's options.

    >>> for_browser("Use --task regression, or name a--b.png with --label-column and go on.")
    'Use the task “Estimate a number”, or name a--b.png with the option “Label column” and go on.'
    """

    def renamed(match: re.Match[str]) -> str:
        is_off, name, word = match[1], match[2].replace("-", "_"), match[3]
        if name not in INFO:
            return match[0]
        if word in CHOICES.get(name, ()):
            return f"the {name} “{CHOICES[name][word]}”"
        title = option_title(f"no_{name}" if is_off else name)
        return f"the option “{title}” {word}" if word else f"the option “{title}”"

    if "--" not in message and "`pixelproof" not in message:
        return message
    for phrase, instead in _PHRASES.items():
        message = message.replace(phrase, instead)
    return _OPTION.sub(renamed, _COMMAND.sub("", message)).replace("`", "")


def report_for_browser(html: str) -> str:
    """A report with its prose reworded by `for_browser`.

    >>> report_for_browser("<p>Raise <code>--size</code>.</p><pre>train a --size 9</pre>")
    '<p>Raise the option “Size”.</p><pre>train a --size 9</pre>'
    """
    pieces = _NOT_PROSE.split(_CODE.sub(_in_backticks, _FOR_A_TERMINAL.sub("", html)))
    prose, markup = pieces[::3], [*pieces[1::3], ""]
    return "".join(for_browser(text) + tag for text, tag in zip(prose, markup, strict=True))


def _in_backticks(code: re.Match[str]) -> str:
    return f"`{code[1]}`" if code[1].startswith(("--", "pixelproof ")) else code[0]
