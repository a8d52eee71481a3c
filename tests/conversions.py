"""What the tests of importing share: a sample file, and ways to read its records."""

import re

from memd import adapters

INSTRUCTIONS = """\
# Bakery orders

## Style
- Use *tabs* in the café menu
  - even in tables

  ```make
  # not a heading
  - not a bullet
  ```
- Keep functions short

Run this before a release:

```sh
make bake
```

### A heading that is far too long to be anybody's tag
| oven | degrees |
|---|---|
| north | 220 |

1. Weigh
2. Knead

<!-- managed by a tool -->

[rota]: https://example.com/rota

## Never skip proofing
"""


def convert(adapter, payload, name=None):
    return adapters.with_built_ins().get(adapter).adapt(payload, name)


def texts_and_tags(converted):
    return [(entry.text, entry.tags) for entry in converted.entries]


def words(text):
    return set(re.findall(r"\w+", text))
