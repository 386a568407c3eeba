"""The class's variables: schemas, defaults and validation."""
