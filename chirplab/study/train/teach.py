"""An LLM scores a sample of a study's documents, and the embedded scorer learns its scale from them."""

import hashlib
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logit

from chirplab.core.errors import InputError
from chirplab.core.options import Named, fields_in
from chirplab.core.workers import open_executor
from chirplab.llm.errors import ServerTrouble
from chirplab.scoring.documents import KEYS
from chirplab.scoring.embedded.download import MODEL
from chirplab.scoring.llm_scorer import NO_REPLY, LLMScorer
from chirplab.scoring.scorers import JOURNAL_FILE, open_scorer
from chirplab.scoring.training.ridge import FOLDS
from chirplab.scoring.training.train import MIN_TEXTS, TrainedScorer, train
from chirplab.scoring.traits import Trait, check_replaceable
from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import distinct, post_keys
from chirplab.store.post_scores import count_reasons
from chirplab.store.tables import document_keys, stream_documents
from chirplab.study.load_state import ensure_posts, require_loaded
from chirplab.study.score.choice import choose_scorer
from chirplab.study.score.embedded import embedded_posts
from chirplab.study.score.job import check_documents
from chirplab.study.score.llm import ask
from chirplab.study.score.step import score_step
from chirplab.study.score.summary import ScoreEstimate
from chirplab.study.settings.score import ScoreKeywords
from chirplab.study.settings.train import StudyTraining
from chirplab.study.train.summary import TrainingSummary

SUFFIX = "_taught"
FOR_THE_STUDENT = ("encoder", "fast", "scheduler", "workers")


def teach(folder: StudyFolder, named: Named) -> TrainingSummary | ScoreEstimate:
    if not named.get("model"):
        raise InputError(
            "A study is trained by an LLM. Name one with --model, or name a file of labelled texts."
        )
    recipe, options = require_loaded(folder), StudyTraining(**fields_in(StudyTraining, named))
    asking = {name: value for name, value in named.items() if name not in FOR_THE_STUDENT}
    choice = choose_scorer(folder, recipe, asking | {"each_post": False})
    choice.authorize(folder)
    llm = choice.options
    with (
        nullcontext() if llm.dry_run else folder.writing(),
        open_scorer(llm, folder.journal / JOURNAL_FILE, llm.dry_run) as teacher,
    ):
        assert isinstance(teacher, LLMScorer)
        trait = replace(teacher.trait, name=options.name or teacher.trait.name.removesuffix(SUFFIX) + SUFFIX)
        path = Path(options.out or folder.path / f"{trait.name}.toml")
        check_replaceable(path)
        check_documents(folder, llm.chosen_weeks)
        sample = _sample(folder, llm, options)
        if llm.dry_run:
            usage = teacher.client.estimate(teacher.unanswered(sample["text"]))
            return ScoreEstimate(
                teacher.trait, teacher.name, sample.height, usage, teacher.client.endpoint.address
            )

        ensure_posts(folder)
        encoder = options.encoder or recipe["scorer"].get("encoder", MODEL)
        posts = post_keys(folder, folder.manifest()).rename({"document": "row"}).join(sample, "row", "semi")
        with open_executor(named.get("scheduler"), named.get("workers")) as executor:
            embedded = embedded_posts(folder, encoder, distinct(posts["key"]), executor)
        posts = posts.join(embedded, on="key", maintain_order="left")
        # Nothing is bought for a document from which the embedded scorer could not learn.
        readable = sample.join(posts.filter(pl.col("note").is_null()), "row", "semi", maintain_order="left")
        if readable.height < MIN_TEXTS or readable["agent"].n_unique() < FOLDS:
            raise InputError(
                f"Training needs at least {MIN_TEXTS} documents by {FOLDS} agents, in a language that the "
                f"model reads. The sample has {readable.height:,}. Raise --sample, or name an --encoder."
            )
        if on_order := ask(teacher, llm, lambda: readable["text"], readable.height):
            return TrainingSummary(teacher.client.usage, on_order)
        dropped = {"documents that the embedded scorer cannot read": sample.height - readable.height}
        student = _learn(trait, encoder, teacher, readable, posts, options.seed, dropped)
        student.save(path)
        local = {name: named[name] for name in FOR_THE_STUDENT if name in named}
        scoring = score_step(folder, local | {"trait": path, "model": None})
        return TrainingSummary(teacher.client.usage, 0, student, path, scoring)


def _sample(folder: StudyFolder, llm: ScoreKeywords, options: StudyTraining) -> pl.DataFrame:
    """`row`, `agent` and `text`. A larger sample holds a smaller one, so it buys only the further answers."""
    documents = document_keys(folder).with_row_index("row")
    if llm.chosen_weeks:
        documents = documents.filter(pl.col("week").is_in(llm.chosen_weeks))
    lots = [hashlib.sha256(f"{options.seed} {digest}".encode()).digest() for digest in documents["text_hash"]]
    chosen = documents[pl.Series(lots).arg_sort()[: options.sample]].select("row", *KEYS)
    texts = pl.concat(batch.select(*KEYS, "text") for batch in stream_documents(folder, chosen))
    return chosen.join(texts, on=KEYS).sort("row")


def _learn(
    trait: Trait,
    encoder: str,
    teacher: LLMScorer,
    documents: pl.DataFrame,
    posts: pl.DataFrame,
    seed: int,
    dropped: dict[str, int],
) -> TrainedScorer:
    answers = documents.hstack(teacher.recall(documents["text"]))
    labelled = answers.select("row", author="agent", rating=pl.col("score").cast(pl.Float64)).drop_nulls()
    reasons = answers.filter(pl.col("score").is_null())["note"]
    if labelled.is_empty() and reasons[0].startswith(NO_REPLY):
        raise ServerTrouble(
            f"{teacher.client.endpoint.address} gave {reasons[0]}. Check it, then run this again."
        )
    dropped = dropped | {f"{teacher.name}, {note}": count for note, count in count_reasons(reasons).items()}
    # Near its mean, the student then has the teacher's level and spread.
    shares = np.r_[0.5, labelled["rating"].to_numpy() / 100]
    scale_like = logit(shares.mean()), shares.std() / (shares.mean() * (1 - shares.mean()))
    source = f"documents scored by the LLM {teacher.name}"
    return train(
        trait, encoder, labelled, posts.join(labelled, "row", "semi"), seed, dropped, source, scale_like
    )
