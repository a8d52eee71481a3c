"""How well search finds the evidence for real questions. docs/search.md says where the data is."""

import argparse
import json
import math
import re
from pathlib import Path
from statistics import mean

from scratch import embed_all, scratch_daemon

from memd_client.wire.shapes import NewEntry


def dialogues(conversation):
    for name, turns in conversation.items():
        if found := re.fullmatch(r"session_(\d+)", name):
            yield f"D{found[1]}", conversation[f"{name}_date_time"], turns


def store_as_entries(session, conversation):
    """Gives, for each turn's id, the record that holds it."""
    turns = [(date, turn) for _, date, turns in dialogues(conversation) for turn in turns]
    texts = [f"{date} {turn['speaker']}: {turn['text']}" for date, turn in turns]
    entries = session.seed([NewEntry("user", "workspace", t) for t in texts], archived=True).entries
    return {turn["dia_id"]: entry.id for (_, turn), entry in zip(turns, entries, strict=True)}


def store_as_notes(session, conversation):
    holders = {}
    for topic, date, turns in dialogues(conversation):
        body = "\n".join(f"{turn['speaker']}: {turn['text']}" for turn in turns)
        session.write(topic, body, summary=date, budget=len(body), scope="workspace", archived=True)
        holders |= {turn["dia_id"]: topic for turn in turns}
    return holders


def locomo(memd, path, store):
    rows = []
    for sample in json.loads(path.read_text()):
        with memd.session(workspace=f"/{store.__name__}/{sample['sample_id']}") as session:
            holders = store(session, sample["conversation"])
            session.commit()
            embed_all(memd)
            session.refresh()
            for qa in sample["qa"]:
                turns = re.findall(r"D\d+:\d+", " ".join(qa.get("evidence", [])))
                evidence = {holders[turn] for turn in turns if turn in holders}
                if qa["category"] <= 4 and evidence:
                    matches = session.search(qa["question"], limit=10).matches
                    hits = [(match.id or match.topic) in evidence for match in matches]
                    reciprocal = 1 / (hits.index(True) + 1) if any(hits) else 0
                    rows.append(
                        (sum(hits[:5]) / len(evidence), sum(hits) / len(evidence), reciprocal)
                    )
    at_5, at_10, mrr = map(mean, zip(*rows, strict=True))
    return f"recall@5 {at_5:.3f}, recall@10 {at_10:.3f}, MRR@10 {mrr:.3f} ({len(rows)} questions)"


def capretrieval(memd, candidates, queries):
    def read(path):
        return [json.loads(line) for line in path.read_text().split("\n") if line]

    def dcg(gains):
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains[:10]))

    captions, scores = read(candidates), []
    with memd.session(workspace="/capretrieval") as session:
        new = [NewEntry("user", "workspace", caption["text"]) for caption in captions]
        entries = session.seed(new, archived=True).entries
        caption_of = {e.id: c["id"] for e, c in zip(entries, captions, strict=True)}
        session.commit()
        embed_all(memd)
        session.refresh()
        for query in read(queries):
            if gains := {positive["id"]: positive["score"] for positive in query["positives"]}:
                matches = session.search(query["query"], limit=10).matches
                found = [gains.get(caption_of[match.id], 0) for match in matches]
                scores.append(dcg(found) / dcg(sorted(gains.values(), reverse=True)))
    return f"nDCG@10 {mean(scores):.3f} ({len(scores)} queries)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, metavar="JSON")
    parser.add_argument("--capretrieval", type=Path, nargs=2, metavar=("CANDIDATES", "QUERIES"))
    parser.add_argument("--model", type=Path, metavar="FOLDER", help="measure with it as well")
    args = parser.parse_args()
    if not (args.locomo or args.capretrieval):
        parser.error("give at least one data set")
    for model in dict.fromkeys([None, args.model]):
        print("With the model" if model else "Keywords")
        with scratch_daemon(model=model) as memd:
            if args.locomo:
                print("  LoCoMo as notes:  ", locomo(memd, args.locomo, store_as_notes))
                print("  LoCoMo as entries:", locomo(memd, args.locomo, store_as_entries))
            if args.capretrieval:
                print("  CapRetrieval:     ", capretrieval(memd, *args.capretrieval))


if __name__ == "__main__":
    main()
