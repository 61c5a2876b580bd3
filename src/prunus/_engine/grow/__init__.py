"""Step 4: splits carried out, node by node."""
