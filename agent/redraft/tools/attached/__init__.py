"""A case's attachments, as a model is told of them and uses them."""
