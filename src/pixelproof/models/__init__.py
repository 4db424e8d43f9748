"""The ladder of models, behind one interface."""
