"""A page's state, kept in its address so that it survives Back and a reload, and can be shared.

    ?topic=By+hand&by-hand.image=1+2%0A3+4&by-hand.stride-s=2

Only what differs from the defaults is written.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar
from urllib.parse import urlencode

from nicegui import app, ui
from nicegui.elements.mixins.value_element import ValueElement

Control = TypeVar("Control", bound=ValueElement[Any])


class PageAddress:
    """The query of the page that is being built."""

    def __init__(self) -> None:
        self._client = ui.context.client
        self.query = dict(self._client.request.query_params)

    def write(self, key: str, text: str | None) -> None:
        """Set one key, or remove it with None."""
        if self.query.get(key) == text:
            return
        if text is None:
            del self.query[key]
        else:
            self.query[key] = text
        self._client.run_javascript(f"replaceQuery({json.dumps(urlencode(self.query))})")

    @contextmanager
    def topic(self, name: str) -> Iterator[None]:
        """Every `QueryParameter` made inside belongs to this topic."""
        token = _topic.set((self, name))
        try:
            yield
        finally:
            _topic.reset(token)


_topic: ContextVar[tuple[PageAddress, str] | None] = ContextVar("topic", default=None)


class QueryParameter:
    """One named text in the address. Outside `PageAddress.topic`, it is kept nowhere."""

    def __init__(self, name: str, default: str = "") -> None:
        self._address: PageAddress | None
        self._address, topic = _topic.get() or (None, "")
        self._key, self._default = f"{_slug(topic)}.{_slug(name)}", default
        self.text = self._address.query.get(self._key, default) if self._address else default

    def write(self, text: str) -> None:
        self.text = text
        if self._address:
            self._address.write(self._key, None if text == self._default else text)

    def reset(self) -> None:
        self.write(self._default)

    def write_indices(self, indices: tuple[int, ...]) -> None:
        self.write("_".join(map(str, indices)))

    def indices(self, count: int | None = None) -> tuple[int, ...]:
        """What `write_indices` wrote; empty if the text is anything else."""
        if not re.fullmatch(r"[0-9]{1,6}(_[0-9]{1,6})*", self.text):
            return ()
        indices = tuple(map(int, self.text.split("_")))
        return indices if count in (None, len(indices)) else ()


def remember(control: Control, name: str, read: Callable[[str], object] = str) -> Control:
    """Start a control from the address, and write its changes there.

    `read` turns text into a value. Where it raises ValueError or KeyError, the default stays.
    """
    default = str(control.value)
    entry = QueryParameter(name, default)
    if entry.text != default:
        with suppress(ValueError, KeyError):
            control.value = read(entry.text)
    return control.on_value_change(lambda: entry.write(str(control.value)))


def from_tab(key: str, use: Callable[[Any], object]) -> None:
    """Call `use` with what this browser tab holds in `app.storage.tab`, or with None.

    That is for what is too large or too private for the address. A page learns which tab it is
    in only once it has connected.
    """
    if ui.context.client.has_socket_connection:
        use(app.storage.tab.get(key))
    else:
        ui.timer(0, lambda: use(app.storage.tab.get(key)), once=True)


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
