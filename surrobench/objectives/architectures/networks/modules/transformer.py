"""The transformer block that both kinds of text network use."""

import math

from torch import Tensor, nn
from torch.nn import functional

ACTIVATIONS = {"gelu": nn.GELU, "relu": nn.ReLU, "silu": nn.SiLU}


def perceptron(width: int, ratio: float, activation: str) -> nn.Sequential:
    hidden = math.ceil(width * ratio)
    return nn.Sequential(
        nn.Linear(width, hidden, bias=False), ACTIVATIONS[activation](), nn.Linear(hidden, width, bias=False)
    )


class TransformerBlock(nn.Module):
    """Attention, then a perceptron: each after a layer norm, with a shortcut around it and without biases.

    Heads are rounded up in size where they do not divide the width.
    """

    def __init__(self, width: int, heads: int, ratio: float, activation: str, dropout: float = 0.0) -> None:
        super().__init__()
        inner = heads * math.ceil(width / heads)
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width, bias=False)
        self.attention_in = nn.Linear(width, 3 * inner, bias=False)
        self.attention_out = nn.Linear(inner, width, bias=False)
        self.perceptron_norm = nn.LayerNorm(width, bias=False)
        self.perceptron = perceptron(width, ratio, activation)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each position attends to those that the mask (batch, length) keeps or, without one, to its past."""
        projected = self.attention_in(self.attention_norm(x)).unflatten(2, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(
            queries,
            keys,
            values,
            attn_mask=None if mask is None else mask[:, None, None],
            dropout_p=self.dropout.p if self.training else 0.0,
            is_causal=mask is None,
        )
        x = x + self.dropout(self.attention_out(attended.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.perceptron(self.perceptron_norm(x)))
