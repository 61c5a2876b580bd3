"""The effect of a treatment as the target. docs/methods.md gives the formulas."""
