# %% [markdown] slide="slide"
# # 10. Learning from preferences
#
# No program can say how helpful or how kind a text is. But a person can read two texts, and choose the better one.
# *Can we train a language model from such choices alone, and what can go wrong?*
#
# One sitting of about 80 minutes. It builds on the optimum $\pi^* \propto \rho\, e^{r/\tau}$ from
# [chapter 9](09_language_models.ipynb).
#
# **Core path:** [A reward from comparisons](#A-reward-from-comparisons) → [Optimising a learnt reward](#Optimising-a-learnt-reward) →
# [DPO](#DPO) → [When DPO misses the optimum](#When-DPO-misses-the-optimum). Leave the parts marked "optional" for a second reading.
#
# Choose **Run ▸ Run All Cells** first, so that the sliders work. Folded code only draws.

# %% slide="skip"
import numpy as np

from rlcourse import claims, live, neural, problems
from rlcourse.core import preferences
from rlcourse.tabular import language

SEED = 0

# %% [markdown] slide="slide"
# ### The problem: reviews, with the reward hidden
#
# As in chapter 9, the policy finishes "The film was …" in at most four words from **good, fun, dull, very, not**. It starts as the reference $\rho$.
#
# The true reward likes praise, and charges 1 for a repeated word. "very good fun" earns the most, 3. But now **the learner never sees this reward.**
#
# It sees 1,000 **pairs** of reviews from $\rho$. A simulated reader has chosen a winner in each: usually the better review, but not always.

# %% [markdown] slide="fragment"
# The usual plan is called **RLHF**, reinforcement learning from human feedback:
#
# 1. Fit a **reward model** $\hat r$ to the pairs. Ours gives each word a number, and adds them up. In this chapter "the model", with no other word, means $\hat r$.
# 2. Train the policy to earn $\hat r$, with a method from chapter 9.

# %% slide="skip"
reviews = problems.reviews()
pairs = problems.sample_pairs(reviews, 1000, seed=SEED + 1)
counts = language.word_counts(reviews)
r_hat = language.fit_reward(reviews, pairs, counts)

# %% [markdown] slide="slide"
# ### Train on the model's reward
# **Predict.** The model $\hat r$ has learnt that "good" and "fun" are good. As the policy earns more and more of $\hat r$, what happens to the true reward?

# %% code="fold"
# Trains a network on the reward model, and draws both rewards and what it says.
TRUE, MODEL = {"label": "true reward"}, {"label": "model's reward", "color": "purple"}


def said(now, model=None, title="The film was …", **panel):
    """The likeliest reviews, with their true rewards, and perhaps a model's."""
    rewards = {"model": None if model is None else model[0].round(1), "true": reviews.r[0]}
    return live.Completions(reviews.completions, now.p[0], rewards, title=title, **panel)


@live.figure(
    tau=live.Stops("KL weight τ", [0, 0.05, 0.1, 0.3, 1], 0),
    presets={"Pay for the KL": {"tau": 0.3}},
    training=True,
    alt="The model's reward and the true reward during training, and the likeliest reviews at the end.",
)
def exploit(tau):
    def panels(run):
        lines = [
            live.Line(*run.series("reward"), **TRUE),
            live.Line(*run.series("model_reward"), **MODEL),
        ]
        curves = live.Plot(
            lines, xlabel="tokens written", ylabel="mean reward", xlim=(0, 81_000), ylim=(-2.2, 3.2)
        )
        return [curves, said(reviews.evaluate(run.pi[-1]), r_hat)]

    task = neural.LanguageTask(reviews, reward=r_hat)
    run = neural.rloo(
        task,
        tau=tau,
        eta=0.005,
        anneal=False,
        samples=80_000,
        seed=SEED,
        callback=lambda run: live.draw(panels(run)),
    )
    numbers = {
        "best true reward": run.reward.max(),
        "last true reward": run.reward[-1],
        "KL": run.kl_to_reference[-1],
    }
    return [
        panels(run),
        live.Readout({"it falls by more than 0.5": run.reward[-1] < run.reward.max() - 0.5}),
        live.Readout(numbers, stable=False),
    ]


exploit

# %% [markdown] slide="skip"
# <details><summary>What you should have seen</summary>
#
# At first both rewards rise. Then the true reward begins to fall. It usually ends at −2, far below where it began, and the policy says "good good good good", or the same with "fun".
# The reward model thinks that this is the best review there is, and its curve shows no sign of trouble. In a real project that curve is the only one that you have.
#
# With $\tau = 0.3$ the true reward falls only a little, and stays near 1. This is the main reason for the KL term in RLHF.
#
# </details>

# %% [markdown] slide="slide"
# ### By the end you can
#
# - fit a reward to comparisons, and say what comparisons cannot tell you;
# - explain why the true reward rises and then falls, and what does not repair that;
# - derive DPO, which needs no reward model and no sampling;
# - say when DPO finds the same optimum as RLHF, and show three ways in which it does not.
#
# As before, our $\tau$ is the papers' $\beta$, and our $\rho$ is their $\pi_{\text{ref}}$.

# %% [markdown] slide="slide"
# ## A reward from comparisons
#
# We need a link between rewards and choices. The **Bradley–Terry model** says that $y$ beats $y'$ with probability
# $$ \Pr(y \succ y') = \sigma\big(r(y) - r(y')\big), \qquad \sigma(x) = \frac{1}{1 + e^{-x}}. $$
# A lead of 0 wins half the time, a lead of 1 wins 73%, and a lead of 3 wins 95%.

# %% [markdown] slide="fragment"
# Call a pair's winner $y^+$, and its loser $y^-$. Choose the $\hat r$ that makes the observed choices most likely. That is, minimise
# $$ L(\hat r) = -\,\mathbb{E} \log \sigma\big(\underbrace{\hat r(y^+) - \hat r(y^-)}_{\text{the margin}}\big). $$

# %% [markdown] slide="skip"
# This is logistic regression on the difference of two rewards. Our simulated reader chooses with exactly these probabilities. Real people do not: they disagree with each other, and they can prefer A to B, B to C and C to A.

# %% [markdown] slide="slide"
# ### By hand: one pair, compared four times
#
# "good" beat "dull" three times, and lost once. With the margin $x = \hat r(\text{good}) - \hat r(\text{dull})$,
# $$ L = -\tfrac34 \log \sigma(x) - \tfrac14 \log \sigma(-x), \qquad \frac{dL}{dx} = \sigma(x) - \tfrac34. $$
# So the best fit has $\sigma(x) = \frac34$, and $x = \log 3 = 1.10$. The rewards $(1.1,\ 0)$ and $(101.1,\ 100)$ fit equally well.

# %% [markdown] slide="fragment"
# **What comparisons can tell** (`pref.bradley-terry`). Suppose that the data are unlimited, and that chains of comparisons link all the completions of a prompt.
# Then the best fit is $r$ **plus a constant**, which can differ from prompt to prompt.

# %% [markdown] slide="skip"
# The derivative uses $\frac{d}{dx} \log \sigma(x) = 1 - \sigma(x) = \sigma(-x)$. With unlimited data, the share of wins in each pair is $\sigma(r - r')$. So, as above, that pair's loss is smallest when $\hat r - \hat r' = r - r'$.
# A chain of such equal differences leaves only one constant free.
#
# The constant does no harm to training. It cancels in $\pi^*$, and a baseline removes it from the gradient. But it means that "the reward model gave this text 2.5" says nothing by itself.

# %% slide="skip"
claims.check("pref.bradley-terry")

# %% [markdown] slide="skip"
# A real reward model cannot have one parameter for each text, so it must generalise. We compare three. The first adds up one number for each word. The second has one more feature, the number of repeated words.
# These two are fitted exactly, with a small penalty on their weights. The third is a small network that reads the words in order.

# %% slide="skip"
repeats = np.maximum(counts - 1, 0).sum(axis=1)
features = {"word counts": counts, "and repeats": np.c_[counts, repeats]}
models = {}
for size in (100, 1000, 30_000):
    data = problems.sample_pairs(reviews, size, seed=SEED + 1)
    fits = {name: language.fit_reward(reviews, data, phi) for name, phi in features.items()}
    fits["network"] = neural.reward_model(reviews, data, steps=1000, seed=SEED)
    for name, fit in fits.items():  # choose the free constant so that the mean under ρ is right
        models[name, size] = fit + (reviews.reference.p * (reviews.r - fit)).sum()

# %% [markdown] slide="slide"
# ### How good is the fit?
# Each dot is a review, moved a little sideways. The common ones are 90% of what $\rho$ writes.
#
# **Predict.** With 30 times as many pairs, will the word-count model put "good good good good" in its right place?

# %% code="fold"
# Draws each review's fitted reward against its true one.
kinds, sizes = [*features, "network"], [100, 1000, 30_000]
by_probability = np.argsort(-reviews.reference.p[0])
common = np.zeros(781, bool)
common[by_probability] = reviews.reference.p[0, by_probability].cumsum() <= 0.9
spread = reviews.r[0] + np.random.default_rng(0).uniform(-0.25, 0.25, 781)


@live.figure(
    kind=live.Choice("reward model", kinds, "word counts"),
    size=live.Choice("pairs", sizes, 1000),
    presets={"More pairs": {"size": 30_000}, "A network": {"kind": "network", "size": 30_000}},
    alt="The fitted reward of all 781 reviews against the true reward, and four reviews with both rewards.",
)
def fit_quality(kind, size):
    model, rho = models[kind, size], reviews.reference.p[0]
    y, true = reviews.index("good good good good"), reviews.r[0]
    shown = ["very good fun .", "not dull .", "not good .", "good good good good"]
    reach = max(5, 1.05 * abs(model).max())
    return [
        live.Plot(
            live.Line([-4, 3], [-4, 3], label="exact", width=1.5),
            live.Points(spread[~common], model[0, ~common], label="rare", color="orange", size=4),
            live.Points(spread[common], model[0, common], label="common", color="blue", size=7),
            live.Points(reviews.r[0, y], model[0, y], label="good × 4", marker="star", color="red"),
            xlabel="true reward",
            ylabel="model's reward",
            ylim=(-reach, reach),
        ),
        said(reviews.reference, model, "Four reviews, under ρ", top=4, show=shown),
        live.Readout(
            {
                "mean error under ρ": rho @ abs(model[0] - true),
                "error on good × 4": model[0, y] - true[y],
            },
            digits=2,
            stable=False,
        ),
    ]


fit_quality

# %% [markdown] slide="skip"
# <details><summary>What you should have seen</summary>
#
# No. A sum over words *must* count "good" four times in "good good good good". It also cannot see that "not" changes the next word. More pairs only make it more sure of the best such sum.
# And that review hardly affects the fit, because $\rho$ writes it about once in a million times.
#
# The network can express the true reward, and with many pairs it fits the common reviews well. Its errors are larger on the rare ones.
#
# </details>

# %% [markdown] slide="slide"
# ## Optimising a learnt reward
#
# Suppose that RL works perfectly. It then finds the optimum of the *model's* reward. With $b = 1/\tau$,
# $$ \pi_b \propto \rho\, e^{b \hat r}, \qquad \frac{d}{db} \log \pi_b(y) = \hat r(y) - \mathbb{E}\, \hat r. $$

# %% [markdown] slide="fragment"
# **Over-optimisation** (`pref.overoptimization`). As we optimise harder,
# $$ \frac{d}{db}\, \mathbb{E}\, \hat r = \operatorname{Var}(\hat r) \ge 0, \qquad\quad \frac{d}{db}\, \mathbb{E}\, r = \operatorname{Cov}(r, \hat r). $$
# Along this path the model's reward never falls. The true reward rises only while the two agree **on what the policy now writes.**

# %% [markdown] slide="skip"
# Both follow from one line. For any fixed $f$, $\frac{d}{db} \mathbb{E} f = \mathbb{E}\big[f \cdot \frac{d}{db} \log \pi_b\big] = \operatorname{Cov}(f, \hat r)$. All these means are under $\pi_b$.
# The model was fitted under $\rho$, and optimising moves the policy to just those texts that the model rates too highly.
#
# Policy gradient takes another path, on which the slope of the true reward is not this covariance. But the first figure showed the same rise and fall there.

# %% slide="skip"
claims.check("pref.overoptimization", reviews, pairs=1000, b=10)

# %% [markdown] slide="slide"
# ### How far can we trust it?
# **Predict.** The true reward peaks near 1, and the best is 3. Which raises that peak more: 30 times as many pairs, or one more feature?

# %% code="fold"
# Draws both rewards of the model's optimum against its KL, and what that optimum says.
temperatures = live.Stops("KL weight τ", [0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 3], 0.3)


def optimised(model, tau):
    """The optimum of the model's reward, judged by the true one."""
    return reviews.evaluate_completions(reviews.reference.log_p + model / tau)


sweeps = {
    key: optimised(model, np.geomspace(0.003, 30, 60)[:, None, None])
    for key, model in models.items()
}


@live.figure(
    tau=temperatures,
    kind=live.Choice("reward model", kinds, "word counts"),
    size=live.Choice("pairs", sizes, 1000),
    presets={
        "Too far": {"tau": 0.003},
        "More pairs": {"size": 30_000},
        "One more feature": {"kind": "and repeats", "tau": 0.1},
    },
    alt="The true reward and the model's reward against the KL, and the likeliest reviews at one τ.",
)
def overoptimisation(tau, kind, size):
    model, path = models[kind, size], sweeps[kind, size]
    now = optimised(model, tau)
    marks = [
        live.Line(path.kl, path.reward, **TRUE),
        live.Line(path.kl, (path.p * model).sum(axis=(1, 2)), **MODEL),
        live.Points([now.kl] * 2, [now.reward, (now.p * model).sum()], color="black"),
    ]
    numbers = {"true reward": now.reward, "KL": now.kl, "the peak": path.reward.max()}
    return [
        live.Plot(
            marks,
            xlabel="KL from the reference",
            ylabel="mean reward",
            xlim=(0, 15),
            ylim=(-2.2, 5),
        ),
        said(now, model),
        live.Readout({"the peak is above 1.5": path.reward.max() > 1.5}),
        live.Readout(numbers, stable=False),
    ]


overoptimisation

# %% [markdown] slide="skip"
# <details><summary>What you should have seen</summary>
#
# With word counts the true reward peaks at about 1, near a KL of 2, and then falls. More pairs hardly move the peak. One more feature, the number of repeats, lifts it to about 2.
# More data removes the errors that come from noise. It does not remove those that come from what the model cannot express.
#
# Try the network too. With 100 pairs its errors are noise, and the policy usually finds one of them. With 30,000 it usually comes close to 3. That is possible here because its data cover most of
# our 781 reviews. A real reward model sees almost none of the possible texts.
#
# </details>

# %% [markdown] slide="slide"
# ## DPO
#
# RLHF fits a reward, and then searches for its optimum. But we know that optimum: $\pi^* = \rho\, e^{r/\tau}/Z$. Solve it for the reward:
# $$ r(y) = \tau \log \frac{\pi^*(y)}{\rho(y)} + \tau \log Z. $$

# %% [markdown] slide="fragment"
# For a real language model, $Z$ cannot be computed, but it cancels in a margin. And every policy $\pi$ is the optimum of some reward, namely $h = \tau \log(\pi/\rho)$.
#
# **Direct preference optimization** (`pref.dpo`). Use $h$ as the reward model, and minimise over the *policy*:
# $$ L(\pi) = -\,\mathbb{E} \log \sigma\Big(\tau \log \frac{\pi(y^+)}{\rho(y^+)} - \tau \log \frac{\pi(y^-)}{\rho(y^-)}\Big). $$

# %% [markdown] slide="slide"
# ### DPO finds the optimum, if …
#
# Suppose that the data are unlimited, follow the Bradley–Terry model, and link all completions. Suppose also that $\pi$ can be any distribution.
#
# Then the best $h$ is $r$ plus a constant. So $\pi \propto \rho\, e^{r/\tau}$, and **the only minimiser is $\pi^*$.**

# %% [markdown] slide="fragment"
# By hand: "good" beat "dull" three times in four, so the best margin is $\log 3$. If $\rho$ likes both equally,
# $$ \tau \log \frac{\pi(\text{good})}{\pi(\text{dull})} = \log 3, \qquad \frac{\pi(\text{good})}{\pi(\text{dull})} = 3^{1/\tau}. $$
# The odds are 3 to 1 at $\tau = 1$, and 9 to 1 at $\tau = \frac12$.

# %% slide="skip"
claims.check("pref.dpo", tau=1)

# %% [markdown] slide="slide"
# ### The whole method
#
# With the score $z = \nabla \log \pi(y)$, one pair's step is
# $$ -\nabla L = \tau\, \sigma(-\text{margin})\, \big(z^+ - z^-\big). $$
# Raise the winner and lower the loser, by as much as the choice was a surprise. The policy writes nothing during training.

# %%
live.source(preferences.dpo_loss, preferences.dpo_slope, docstring=False)

# %% [markdown] slide="skip"
# The step follows from $\frac{d}{dx} \log \sigma(x) = \sigma(-x)$. The margin is $h(y^+) - h(y^-)$, and its gradient is $\tau\,(z^+ - z^-)$, since $\rho$ is fixed.
#
# Each row of `log_pi` holds $\log \pi(y^+)$ and $\log \pi(y^-)$. Each is a *sum* over the completion's tokens, the end token included. `dpo_slope` is the derivative in these two numbers, and backpropagation does the rest.
#
# The next figure trains chapter 9's pre-trained network in this way. The frontier is from that chapter too: it is the most true reward that any policy can have at each KL. The star is $\pi^*$.

# %% [markdown] slide="slide"
# ### DPO with a network
# **Predict.** With 30,000 noisy choices, DPO ends near the star. Now let the choices be *certain*, so that the better review always wins. Does DPO come closer?

# %% code="fold"
# Trains a network by DPO, and draws its path beside the frontier, and what it says.
optima = [reviews.solve(tau) for tau in np.geomspace(0.05, 50, 60)]
frontier = live.Line(
    [12] + [best.kl for best in optima],
    [3] + [best.reward for best in optima],
    label="frontier",
    color="grey",
)
datasets = {"30,000 noisy": {}, "30,000 certain": {"certain": True}, "200 noisy": {"pairs": 200}}


@live.figure(
    choices=live.Choice("choices", list(datasets), "30,000 noisy"),
    tau=live.Choice("KL weight τ", [0.5, 1, 2], 1),
    presets={
        "Certain choices": {"choices": "30,000 certain"},
        "Few pairs": {"choices": "200 noisy"},
    },
    training=True,
    alt="The path of DPO in the plane of KL and true reward, with the optimum, and the likeliest reviews at the end.",
)
def direct(choices, tau):
    best = reviews.solve(tau)

    def panels(run):
        marks = [
            live.Path(
                np.c_[run.kl_to_reference, run.reward],
                label="DPO",
                color="purple",
                style="solid",
                width=2,
            ),
            live.Points(run.kl_to_reference[-1], run.reward[-1], label="its end", color="black"),
            live.Points(best.kl, best.reward, label="π*", marker="star", color="gold"),
        ]
        axes = {"xlabel": "KL from the reference", "ylabel": "true reward", "ylim": (-2, 3.2)}
        reach = max(4, 1.05 * run.kl_to_reference.max())
        return [
            live.Plot(frontier, marks, xlim=(0, reach), **axes),
            said(reviews.evaluate(run.pi[-1])),
        ]

    run = neural.dpo(
        reviews,
        tau=tau,
        samples=96_000,
        seed=SEED,
        callback=lambda run: live.draw(panels(run)),
        **datasets[choices],
    )
    numbers = {"reward of DPO": run.reward[-1], "KL of DPO": run.kl_to_reference[-1]}
    return [
        panels(run),
        live.Readout({"reward of π*": best.reward, "KL of π*": best.kl}),
        live.Readout(numbers, stable=False),
    ]


direct

# %% [markdown] slide="skip"
# <details><summary>What you should have seen</summary>
#
# With many noisy choices DPO ends near $\pi^*$, at a reward of about 1.6 and a KL of about 0.8. It never saw a reward, and it never wrote a review.
#
# With certain choices it goes far past the star, to a KL above 2. Here that happens to raise the true reward. But the run ends only because we stop it.
# A larger $\tau$ still gives a smaller KL in a run of this length. It no longer fixes where a long run would end.
# With 200 pairs the KL is larger still, and the policy is far below the frontier. It often likes reviews that make no sense. The next section explains both results.
#
# </details>

# %% [markdown] slide="slide"
# ## When DPO misses the optimum
#
# Take our pair again, but let "good" win all four times. The loss is $-\log \sigma(x)$, and it falls for ever as $x$ grows. So $\pi(\text{dull}) \to 0$, for every $\tau$.

# %% [markdown] slide="fragment"
# **Certain choices** (`pref.certain`). If the better completion always wins, and the rewards are not all equal, then no $\pi > 0$ minimises DPO's loss.
#
# The KL is nowhere in DPO's loss. It acts only through the *size* of the margins. To the Bradley–Terry model, "always wins" means "is infinitely better".

# %% [markdown] slide="fragment"
# In real data most pairs are compared only once. So every choice looks certain.

# %% [markdown] slide="skip"
# For the proof, take any $\pi > 0$, and multiply it by $e^{b r/\tau}$ with $b > 0$. Each margin grows by $b\,(r(y^+) - r(y^-))$. That is never negative, and for some pairs it is positive. So the loss falls.
#
# A reward model with one free parameter for each text would grow without limit in the same way. In practice both methods are held back by a limited model, by a penalty on its weights, or by stopping early.
#
# **IPO** (identity preference optimization; Azar and others, 2023) changes the loss instead. It fits the margin to a finite target by least squares, so certain choices do not drive it to infinity. A written exercise derives it.

# %% slide="skip"
claims.check("pref.certain", tau=1)

# %% [markdown] slide="slide"
# ### Texts that are in no pair
#
# The loss sees only *ratios* between compared texts. Suppose that the only pair is "good" against "dull", and that the best odds are 3 to 1:
#
# | $\pi(\text{good})$ | $\pi(\text{dull})$ | $\pi(\text{not not not not})$ | the loss |
# |---|---|---|---|
# | 0.75 | 0.25 | 0 | 0.562 |
# | 0.00075 | 0.00025 | **0.999** | 0.562 |

# %% [markdown] slide="fragment"
# **Coverage** (`pref.coverage`). Multiplying the probabilities of all compared texts by one number leaves the loss unchanged. So a minimiser can put 0.999 on a completion that nobody has judged.
#
# RLHF samples from the policy, so it would meet that text, and pay its KL. DPO never looks at what the policy writes.

# %% slide="skip"
claims.check("pref.coverage", tau=1)

# %% [markdown] slide="slide"
# ### Even the winner can fall (optional)
#
# A step moves the parameters along $z^+ - z^-$. So it changes $\log \pi(y^+)$ by that vector's product with $z^+$.
#
# **Displacement** (`pref.displacement`). For a small step on one pair,
# $$ \Delta \log \pi(y^+) \;\propto\; \lvert z^+ \rvert^2 - z^+ \cdot z^-. $$

# %% [markdown] slide="fragment"
# This is negative if the loser's score points the same way as the winner's, and is longer. That can happen when two similar texts share parameters.
# The loss still improves, because the loser falls *faster*.
#
# With a separate logit for each prefix and token, it cannot happen.

# %% [markdown] slide="skip"
# Here $\lvert z \rvert$ is a vector's usual length. In a table, the tokens that both texts begin with add equally to both terms, and cancel. Where the texts first differ, the winner takes the token $a$ and the loser $a'$, and that adds
# $1 - \pi(a) + \pi(a') > 0$. The winner's later tokens add to $\lvert z^+ \rvert^2$ alone.
#
# The next figure uses the simplest way to share: each token has *one* parameter, which is added to its logit at every prefix. There is one pair, $\tau = 0.1$, and the steps are exact.

# %% slide="skip"
one_pair = [("not dull", "not good")]
claims.check("pref.displacement", reviews, pairs=one_pair, tau=0.1)

# %% [markdown] slide="slide"
# ### "not dull" beats "not good" (optional)
# **Predict.** We train on this single pair for 1,000 steps, with shared parameters. What will the policy say at the end?

# %% code="fold"
# Draws the winner's and the loser's probability by step, and what the policy says.
moments = live.Stops(
    "step", [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000], 10
)
paths = {
    shared: language.dpo(reviews, one_pair, tau=0.1, steps=1000, shared=shared).at(
        list(moments.stops)
    )
    for shared in (True, False)
}


@live.figure(
    k=moments,
    shared=live.Toggle("share the parameters", True),
    presets={"At the end": {"k": 1000}, "With a table": {"k": 1000, "shared": False}},
    alt="The probabilities of the winner and the loser over DPO's steps, and the likeliest reviews.",
)
def displacement(k, shared):
    path, i = paths[shared], moments.stops.index(k)
    winner, loser = (path.p[: i + 1, 0, reviews.index(text)] for text in one_pair[0])
    lines = [
        live.Line(moments.stops[: i + 1], winner, label="winner", color="blue", dots=True),
        live.Line(moments.stops[: i + 1], loser, label="loser", color="orange", dots=True),
    ]
    axes = {"xlabel": "step", "ylabel": "probability", "xlog": True, "ylog": True}
    loss = preferences.pair_loss(0.1 * np.log(winner[-1] / loser[-1]))  # ρ likes both equally
    return [
        live.Plot(lines, xlim=(1, 1000), ylim=(1e-12, 1), **axes),
        said(reviews.evaluate_logits(path.log_pi[i]), show=["not dull .", "not good ."]),
        live.Readout({"the loss": loss, "π(winner)": winner[-1], "true reward": path.reward[i]}),
    ]


displacement

# %% [markdown] slide="skip"
# <details><summary>What you should have seen</summary>
#
# "dull dull dull dull", with probability 0.9999. The two texts differ only in "dull" against "good", so the policy learns only "say dull". The winner rises for about twenty steps, from 0.015 to 0.03.
# By step 100 it is at 0.0006. The loss falls all the time.
#
# With a table, only the choice after "not" and the stop after it change, and the winner rises to 0.18. When you run DPO, watch $\log \pi(y^+)$ and read some samples. The loss alone will not warn you.
#
# </details>

# %% [markdown] slide="slide"
# ### RLHF or DPO?
#
# | | A reward model, then RL | DPO |
# |---|---|---|
# | Trains | $\hat r$, and then $\pi$ | only $\pi$ |
# | Writes during training | yes, which is expensive | no |
# | With unlimited Bradley–Terry choices, and exact training | finds $\pi^*$ | finds $\pi^*$ |
# | The KL is | measured on the policy's own texts | only implied by the margins |
# | A text that is in no pair | gets the reward model's guess | goes wherever the shared parameters take it |
# | Watch for | a rising $\hat r$ with worse texts | a falling $\log \pi(y^+)$ |
#
# Both learn only about texts that are like those in the pairs. For both, the remedy is new comparisons of the new policy's texts.

# %% [markdown] slide="slide"
# ## Summary
#
# - Comparisons give a reward up to a constant, through $\Pr(y \succ y') = \sigma(r - r')$.
# - Along the path $\rho\, e^{b \hat r}$, the true reward rises only while $\operatorname{Cov}(r, \hat r) > 0$ under the current policy. The KL term can stop the policy before it gets worse.
# - DPO fits $\tau \log(\pi/\rho)$ as the reward model. With unlimited, noisy comparisons its minimiser is $\pi^*$.
# - With certain or few comparisons, $\tau$ does not fix where a long run ends, and unseen texts are free to grow.
#
# **What a toy cannot show.** Our reader has one true reward, and follows the Bradley–Terry model exactly. People do neither. We could also draw the true reward
# at every step, and you cannot. These failures are possible at any size, but the toy does not say how often they happen.

# %% [markdown] slide="slide"
# ## Common mistakes
#
# | Tempting | Right |
# |---|---|
# | The size of $\hat r$ says how good a text is. | Only differences for one prompt have a meaning. |
# | More pairs will stop over-optimisation. | Not if the model cannot express the reward. |
# | DPO always finds RLHF's optimum. | It needs unlimited, noisy pairs that link all texts. |
# | In DPO, $\tau$ limits the KL. | With certain choices, only the end of the run does. |
# | Texts that are in no pair stay as in $\rho$. | The loss does not hold them at all. |
# | DPO makes the winner more likely. | It raises the winner's *lead*. Both can fall. |

# %% [markdown] slide="skip"
# You can watch each of them fail. Call `claims.check(id, slip=...)` with, in order, `"pref.bradley-terry"` and `"level"`; `"pref.overoptimization"` and `"more_data"`; `"pref.dpo"` and `"finite_data"`;
# `"pref.certain"` and `"tau_limits"`; `"pref.coverage"` and `"unseen_stay"`; `"pref.displacement"` and `"winner_rises"`. For example:

# %% slide="skip"
claims.check("pref.overoptimization", slip="more_data")

# %% [markdown] slide="skip"
# ## Papers
#
# - Bradley and Terry (1952), Rank Analysis of Incomplete Block Designs: I. The Method of Paired Comparisons, Biometrika.
# - Christiano and others (2017), [Deep reinforcement learning from human preferences](https://arxiv.org/abs/1706.03741). A reward model, with RL on it.
#   Ouyang and others (2022), [Training language models to follow instructions with human feedback](https://arxiv.org/abs/2203.02155), do this for a large language model.
# - Gao, Schulman and Hilton (2023), [Scaling Laws for Reward Model Overoptimization](https://arxiv.org/abs/2210.10760). The rise and fall, measured on real models. Their "true" reward was a larger reward model, and not people.
# - Rafailov and others (2023), [Direct Preference Optimization](https://arxiv.org/abs/2305.18290). DPO.
# - Azar and others (2023), [A General Theoretical Paradigm to Understand Learning from Human Preferences](https://arxiv.org/abs/2310.12036). Certain choices, and IPO.
# - Song, Swamy, Singh, Bagnell and Sun (2024), [The Importance of Online Data](https://arxiv.org/abs/2406.01462). Coverage.
# - Razin and others (2025), [Unintentional Unalignment](https://arxiv.org/abs/2410.08847). Displacement.

# %% [markdown] slide="slide"
# ## Quick questions
#
# **1.** A reward model gives a completion of one prompt the reward 5, and a completion of another prompt the reward −2. Which is better?
#
# <details class="choice"><summary>A. The first</summary>
#
# **No.** Adding 10 to all the rewards of the second prompt would fit the comparisons equally well.
#
# </details>
# <details class="choice"><summary>B. The comparisons cannot tell</summary>
#
# **Yes.** Each pair shares a prompt, so each prompt's rewards have a free constant.
#
# </details>
# <details class="choice"><summary>C. The first, with probability σ(7)</summary>
#
# **No.** That formula is for two completions of the *same* prompt.
#
# </details>

# %% [markdown] slide="slide"
# **2.** During RLHF, the mean of $\hat r$ rises steadily. What does that tell you?
#
# <details class="choice"><summary>A. That the optimiser works</summary>
#
# **Yes.** And no more. It rose just as steadily on the way to "good good good good".
#
# </details>
# <details class="choice"><summary>B. That the texts are getting better</summary>
#
# **No.** That needs $\hat r$ to agree with $r$ on the policy's new texts, which you have not measured.
#
# </details>
# <details class="choice"><summary>C. That they are better, if the model was accurate on test pairs</summary>
#
# **No.** The test pairs came from $\rho$. The policy has moved to texts that $\rho$ seldom writes.
#
# </details>

# %% [markdown] slide="slide"
# **3.** Why does DPO not need to compute $Z$?
#
# <details class="choice"><summary>A. Z is 1, because π sums to 1</summary>
#
# **No.** $Z = \mathbb{E}_\rho\, e^{r/\tau}$ is what *makes* $\pi^*$ sum to 1, and it can have any positive value.
#
# </details>
# <details class="choice"><summary>B. The network learns it</summary>
#
# **No.** Nothing in the loss depends on it, so nothing could teach it.
#
# </details>
# <details class="choice"><summary>C. It cancels between the winner and the loser</summary>
#
# **Yes.** They share a prompt, and so they share $\tau \log Z$.
#
# </details>

# %% [markdown] slide="slide"
# **4.** In your data, A beats B every time. You train a table with DPO for a very long time, at a large $\tau$. Where does $\pi(B)/\pi(A)$ go?
#
# <details class="choice"><summary>A. It stays near its value under ρ</summary>
#
# **No.** A large $\tau$ does that only if the best margin is finite.
#
# </details>
# <details class="choice"><summary>B. To 0</summary>
#
# **Yes.** A larger margin always has a lower loss, whatever $\tau$ is.
#
# </details>
# <details class="choice"><summary>C. To exp(−1/τ) times its value under ρ</summary>
#
# **No.** That is for a lead of 1 in the reward, with which A would win only 73% of the time.
#
# </details>

# %% [markdown] slide="slide"
# **5.** DPO's loss on one pair has fallen. What must be true?
#
# <details class="choice"><summary>A. The winner is more likely than before</summary>
#
# **No.** Both texts can fall, and the probability can go to a text that is in no pair.
#
# </details>
# <details class="choice"><summary>B. The winner is now more likely than the loser</summary>
#
# **No.** It may have started far behind under $\rho$, and still be behind.
#
# </details>
# <details class="choice"><summary>C. The winner's odds against the loser have grown</summary>
#
# **Yes.** The loss depends on $\pi$ only through $\pi(y^+)/\pi(y^-)$.
#
# </details>

# %% [markdown] slide="skip"
# ## Practice (optional)
#
# Solve these with pencil and paper. Each problem comes with new numbers, so go on until you find it easy.

# %% slide="skip"
from rlcourse import practice

practice.show("10_preferences")

# %% [markdown] slide="skip"
# **Next.** In [the exercises](../exercises/10_preferences.ipynb) you fit rewards, write DPO, and build its failures yourself. The program `examples/dpo.py`, in the course's repository,
# uses the same loss on a real pre-trained language model, on a laptop. `examples/grpo.py` does the same for chapter 9.
