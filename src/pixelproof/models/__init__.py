"""The candidate models, behind one interface. They learn whatever objective a task gives them."""
