"""A network solves the oscillator u'' + u = 0, u(0) = 0, u'(0) = 1 from the equation alone.

The loss holds a second derivative, so training takes a third.
"""

import numpy as np

import ingot as ig


def solution(net: ig.nn.Scope, t: ig.Tensor) -> ig.Tensor:
    """The form t + t^2 * network(t) meets both initial conditions whatever the weights are."""
    hidden = t
    for name in ("first", "second"):
        hidden = ig.tanh(ig.nn.linear(net / name, hidden, 16))
    return t + t * t * ig.nn.linear(net / "head", hidden, 1)


def derivative(u: ig.Tensor, t: ig.Tensor) -> ig.Tensor:
    """Each row of `u` depends on its own row of `t` alone, so one gradient gives every derivative."""
    return ig.grad(ig.sum(u), [t])[0]


weights = ig.nn.Weights(seed=0)
net = weights.training()
t = ig.random.uniform((64, 1), 0, 3)  # new points in every step
u = solution(net, t)
loss = ig.mean((derivative(derivative(u, t), t) + u) ** 2)

adam = ig.optim.Adam(lr=1e-2)
step = ig.compile([], [loss], updates=adam.minimize(loss, net))
for i in range(1500):
    if i == 1000:
        adam.lr = 1e-3
    step()

times = ig.asarray(np.linspace(0, 3, 200)[:, None], ig.float32)
error = ig.max(abs(solution(weights.inference(), times) - ig.sin(times)))
print(f"largest distance from sin(t): {error:.4f}")
assert error < 0.02
