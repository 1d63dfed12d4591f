"""This package's operators and what they use. Do not edit."""

OPERATORS = {
    "discounted_cumsum": {"family": "acme", "derivatives": True, "libraries": ["discounted_cumsum"]},
    "squared_relu": {"family": "acme", "derivatives": True, "functors": ["squared_relu.h"], "uses": ["mul", "relu"]},
}

ENUMS = {
}

INDEX = {"enums": ENUMS, "operators": OPERATORS}
