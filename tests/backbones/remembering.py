"""The real backbones, which compute each input once: hundreds of tests show them the same few pictures."""

import hashlib
from functools import cache

from findspot import runtime

_MOST_BYTES = 500_000_000
"""Of one network's outputs. Later ones are computed every time."""


class RememberingSession:
    def __init__(self, path):
        self._session = runtime.open_session(path, threads=1, gpu=False)
        self._outputs, self._bytes = {}, 0

    def __getattr__(self, name):
        return getattr(self._session, name)

    def run(self, names, inputs):
        key = repr([names, *((k, v.shape, hashlib.sha256(v.tobytes()).digest()) for k, v in inputs.items())])
        outputs = self._outputs.get(key)
        if outputs is None:
            outputs = self._session.run(names, inputs)
            if self._bytes < _MOST_BYTES:
                self._outputs[key] = outputs
                self._bytes += sum(output.nbytes for output in outputs)
        return [output.copy() for output in outputs]


@cache
def _session(path, _modified_ns):
    return RememberingSession(path)


def open_session(path, **_):
    return _session(path, path.stat().st_mtime_ns)
