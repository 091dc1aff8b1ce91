"""A personal learner made of river's softmax regression."""

import numpy as np
from river import linear_model, optim, utils


class OnTop(linear_model.SoftmaxRegression):
    """A softmax regression whose scores are added to `base`, the model's log probabilities."""

    def predict_proba_one(self, x):
        scores = [base + utils.math.dot(self.weights[m], x) for m, base in enumerate(self.base)]
        return utils.math.softmax(dict(enumerate(scores)))


class RiverLearner:
    def __init__(self, description):
        self.basis = description.personal
        self.rows = [[] for _ in description.modes]
        self.regression = OnTop(optim.SGD(0.5))
        self.random = 1

    def draw(self, choices):
        self.random = self.random * 48_271 % (2**31 - 1)
        return self.random % choices

    def inputs(self, values):
        components = (values - self.basis.mean) @ np.array(self.basis.projection)
        return np.append(components / max(np.linalg.norm(components) / 3, 1), 0.3)

    def adapt(self, values, evidence):
        self.regression.base = np.log(evidence + 1e-3)
        return list(
            self.regression.predict_proba_one(dict(enumerate(self.inputs(values)))).values()
        )

    def learn(self, values, evidence, mode):
        row = self.inputs(values).round(4), np.log(evidence + 1e-3).round(3)
        if len(self.rows[mode]) < 240:
            self.rows[mode].append(row)
        else:
            self.rows[mode][self.draw(240)] = row
        if sum(map(bool, self.rows)) < 2:
            return
        for _ in range(3):
            while not self.rows[mode := self.draw(len(self.rows))]:
                pass
            self.step(*self.rows[mode][self.draw(len(self.rows[mode]))], mode)
        anchor = self.basis.anchors[self.draw(len(self.basis.anchors))]
        self.step([*anchor.components, 0.3], anchor.log_probabilities, anchor.mode)

    def step(self, inputs, base, mode):
        self.regression.base = base
        self.regression.learn_one(dict(enumerate(inputs)), mode)
