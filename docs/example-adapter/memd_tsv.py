"""A memd adapter for files with a tag, a tab and a fact on each line."""

from memd_client.errors import AdapterPayload


class Tsv:
    id = "tsv"
    name = "Tab-separated facts"
    description = "A tag and a fact a line. Exporting loses line breaks and all but the first tag."
    version = "1.0"
    import_formats = ("tsv",)
    export_format = "tsv"

    def detect(self, payload, name):
        return name.endswith(".tsv")

    def adapt(self, payload):
        for number, line in enumerate(payload.split("\n"), 1):
            tag, tab, text = line.partition("\t")
            if tab:
                yield {"text": text, "tags": [tag] if tag else []}
            elif line.strip():
                raise AdapterPayload("there is no tab; put one before the fact", line=number)

    def export(self, records):
        rows = (("".join(r["tags"][:1]), " ".join(r["text"].split())) for r in records)
        return "".join(f"{tag}\t{text}\n" for tag, text in rows)
