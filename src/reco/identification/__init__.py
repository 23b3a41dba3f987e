"""The closed-loop response model: its equations, its excitation and its fit."""
