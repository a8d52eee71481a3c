"""Finding what is worth saving in a conversation or a document. Pure, and by rule: no model."""
