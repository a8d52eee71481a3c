"""Imported notes get topics of their own, and overwrite none."""

import pytest
from harness import (
    memctl_json,
)
from hypothesis import given
from hypothesis import strategies as st

from memd.records import Note
from memd.transactions import importing
from memd.transactions.view import Resolved


class Notes:
    """Stands in for a draft over some notes, and counts the look-ups that an import makes."""

    def __init__(self):
        self.notes, self.lookups = {}, 0
        self.admission = self

    def lookup(self, ref):
        self.lookups += 1
        note = self.notes.get(ref.key.lower())
        return Resolved(note if note and note.topic == ref.key else None, None)

    def case_twin(self, ref):
        return self.notes.get(ref.key.lower())

    def import_(self, pairs):
        new = [Note(memory="", topic=topic, file="", text=text) for topic, text in pairs]
        added = list(importing._with_free_topics(self, new))
        self.notes |= {note.topic.lower(): note for note in added}
        return [(note.topic, note.text) for note in added]


@pytest.mark.parametrize("topic", ["plan", "p" * 58 + "{}"])
def test_importing_notes_with_one_topic_takes_a_few_lookups_each(topic):
    store, pairs = Notes(), [(topic.format(n // 2), f"text {n}") for n in range(400)]
    assert len(store.import_(pairs)) == 400
    assert store.import_(pairs) == []
    assert store.lookups <= 4 * 400


_TOPICS = ["a", "A", "a-2", "A-3", "a-2-2", "p" * 58, "p" * 59, "p" * 58 + "-2"]


@given(st.lists(st.lists(st.tuples(st.sampled_from(_TOPICS), st.sampled_from("wxyz")))))
def test_a_note_takes_the_first_free_number_unless_an_earlier_one_has_its_text(imports):
    store, texts = Notes(), {}
    for pairs in imports:
        expected = []
        for topic, body in pairs:
            for key in [topic, *(f"{topic[:58]}-{n}" for n in range(2, 99))]:
                if key.lower() not in texts:
                    expected.append((key, body))
                if texts.setdefault(key.lower(), body) == body:
                    break
        assert store.import_(pairs) == expected


def test_an_auto_memory_folder_becomes_notes_and_overwrites_none(memd, home):
    folder = home / "auto"
    folder.mkdir()
    files = {
        "MEMORY.md": "# Index\n- [Ovens](ovens.md) — mind the draught\n- [Rye](黑麦.md): sour\nOpen at six.\n",
        "ovens.md": "---\nname: ovens\ndescription: >\n  Ovens run\n  hot\nmetadata:\n  type: project\n---\nSee [[rye]].\n",
        "flour.md": "---\ndescription: Flour: always sift\ntype: feedback\n---\n\nSift it.",
        "黑麦.md": "No front matter.",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    memd.write("flour", "Mine.")
    assert memctl_json("import", folder, "--yes")["adapter"] == "claude-auto-memory"
    notes = {note.body: note for note in (memd.owner.read(topic).note for topic in memd.topics())}
    ovens, flour = notes["See [[rye]]."], notes["Sift it."]
    assert (ovens.topic, ovens.summary, ovens.tags) == ("ovens", "Ovens run hot", ["project"])
    assert "mind the draught" in ovens.entry_body
    assert (flour.topic, flour.summary, flour.tags) == (
        "flour-2",
        "Flour: always sift",
        ["feedback"],
    )
    assert notes["No front matter."].summary == "sour" and "Mine." in notes
    assert "# Index\nOpen at six." in notes
    assert memctl_json("import", folder, "--yes")["skipped"] == 4
