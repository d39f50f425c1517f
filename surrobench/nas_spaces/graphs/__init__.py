"""Terms as graphs: pruned, folded, counted and drawn."""
