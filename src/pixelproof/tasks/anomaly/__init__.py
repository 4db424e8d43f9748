"""Learning what good images look like, and flagging the others."""
