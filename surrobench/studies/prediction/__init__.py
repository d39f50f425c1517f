"""How well a posterior predicts: what the forecasts of a run and a replay share. Nothing here imports JAX."""
