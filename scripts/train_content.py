"""Train the model that chooses a page's main content.

    pip install catboost scikit-learn
    python -m scripts.train_content pages.jsonl.xz

The file has a page on each line, with `url`, `html` and its main content as `text`. With
--hold-out, one site in five is left out, for benchmarks/content.py.
"""

from __future__ import annotations

import argparse
import json
import pickle
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
from catboost import CatBoostClassifier
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from benchmarks.labelled import HELD_OUT, fold_of, read_pages, site_of, words
from sitewalk.extract.blocks import Box, Layout
from sitewalk.extract.document import Document
from sitewalk.extract.features import Columns, Features
from sitewalk.extract.mending import mended
from sitewalk.extract.model import Forest, Model

ROOT = Path(__file__).resolve().parent.parent
CREDIT = (
    "Trained on part of the development split of WCXB, the Web Content Extraction Benchmark, by "
    "Murrough Foley (github.com/Murrough-Foley/web-content-extraction-benchmark), under CC-BY-4.0 "
    "(creativecommons.org/licenses/by/4.0/)."
)
ROWS_A_PAGE = 200
MIN_SITES = 6
"""A class name or a word gets a weight only if so many sites use it."""


@dataclass
class Example:
    """One page: its features, and how much of each block is in its labelled text."""

    site: str
    fold: int
    features: Features
    columns: Columns
    paths: list[frozenset[str]]
    labels: Any
    rows: Any
    """The blocks that are trained on, drawn by their weight."""
    weights: Any


def labels_of(texts: list[str], content: str) -> Any:
    """Long blocks are matched by runs of words. Short and repeated ones need their neighbours."""
    wanted = words(content)
    runs = set(zip(wanted, wanted[1:], wanted[2:], strict=False))
    joined = f" {' '.join(wanted)} "
    lines = {" ".join(words(line)) for line in content.splitlines()}
    keys = [" ".join(words(text)) for text in texts]
    labels = np.zeros(len(texts))
    is_sure = np.ones(len(texts), bool)
    for at, key in enumerate(keys):
        own = key.split()
        if len(own) > 4:
            covered = np.zeros(len(own))
            for start, run in enumerate(zip(own, own[1:], own[2:], strict=False)):
                if run in runs:
                    covered[start : start + 3] = 1
            labels[at] = np.clip((covered.mean() - 0.25) / 0.5, 0, 1)
        elif not own or f" {key} " in joined:
            labels[at] = 1.0 if own and key in lines else 0.5
            is_sure[at] = False
    kernel = np.array([1, 2, 4, 8, 0, 8, 4, 2, 1])
    around = np.convolve(labels * is_sure, kernel)[4:-4] / (np.convolve(is_sure, kernel)[4:-4] + 1)
    labels = np.where(labels == 0.5, around > 0.4, labels)
    places = defaultdict(list)
    for at, key in enumerate(keys):
        if key and labels[at] > 0:
            places[key].append(at)
    for key, found in places.items():
        if len(found) > 1:
            times = max(1, len(re.findall(f"(?= {re.escape(key[:200])})", joined)))
            labels[sorted(found, key=lambda at: -around[at])[times:]] = 0
    return labels


def example_of(page: dict[str, Any], random: Any) -> Example | None:
    document = Document(page["url"] or "http://example.test/", page["html"])
    body = document.doc.select_one("body")
    layout = body and Layout(mended(body))
    if not layout or not layout.blocks or not page["text"]:
        return None
    # The text of a table or menu runs together, so its words are read again with spaces.
    texts = [" ".join(text for node in b.nodes for text in node.strings) for b in layout.blocks]
    labels = labels_of(texts, page["text"])
    sizes = np.array([len(words(text)) + 1.0 for text in texts])
    if labels @ sizes < 0.4 * len(words(page["text"])):  # the text is not in the markup
        return None
    features = Features(layout, document.doc.select_one("head"))
    columns = features.columns({}, {})
    paths = [features.names[0]]
    for box, names in zip(layout.boxes[1:], features.names[1:], strict=True):
        paths.append(paths[box.parent] | names)
    # A word counts as it does in the page's score, whose divisor has the kept text too.
    prose = sum(size for size, b in zip(sizes, layout.blocks, strict=True) if len(b.text) > 100)
    weights = np.minimum((sizes + 4) / max(0.6 * (labels @ sizes) + 0.4 * prose, 100), 0.1)
    odds = np.minimum(1, ROWS_A_PAGE * weights**0.7 / (weights**0.7).sum())
    rows = np.flatnonzero(random.random(len(odds)) < odds)
    detach(layout)
    own = [  # a space tells a word from a name
        paths[layout.blocks[row].box] | {f" {word}" for word in features.openings[row]}
        for row in rows
    ]
    site = site_of(page)
    return Example(
        site, fold_of(page), features, columns, own, labels, rows, (weights / odds)[rows]
    )


def detach(layout: Layout) -> None:
    """Let the tree go. The features that are still to come do not read it."""
    nothing: Any = None
    for block in layout.blocks:
        block.nodes = ()
    box: Box
    for box in layout.boxes:
        box.element = nothing


def targets(examples: list[Example]) -> tuple[Any, Any]:
    labels = np.concatenate([each.labels[each.rows] for each in examples])
    weights = np.concatenate([each.weights for each in examples])
    return labels, weights / weights.mean()


def linear_weights(examples: list[Example]) -> tuple[dict[str, int], dict[str, int]]:
    """A linear model of the names on the way from the body to a block, and of its first words."""
    used = {(each.site, name) for each in examples for path in set(each.paths) for name in path}
    counts = Counter(name for _, name in used)
    names = sorted(name for name, count in counts.items() if count >= MIN_SITES)
    numbers = {name: at for at, name in enumerate(names)}
    rows = [[numbers[n] for n in path if n in numbers] for each in examples for path in each.paths]
    starts = np.cumsum([0, *map(len, rows)])
    flat = np.fromiter((at for row in rows for at in row), int)
    matrix = csr_matrix((np.ones(len(flat)), flat, starts), (len(rows), len(names)))
    labels, weights = targets(examples)
    fitted = LogisticRegression(C=0.01, max_iter=60).fit(matrix, labels > 0.5, weights)
    scaled = {name: round(16 * each) for name, each in zip(names, fitted.coef_[0], strict=True)}
    of_names = {name: weight for name, weight in scaled.items() if weight and name[0] != " "}
    return of_names, {
        name[1:]: weight for name, weight in scaled.items() if weight and name[0] == " "
    }


def forest_of(examples: list[Example], trees: int, rate: float) -> Forest:
    names = sorted(examples[0].columns)
    matrix = np.concatenate(
        [
            np.frombuffer(b"".join(map(each.columns.__getitem__, names)), np.uint8)
            .reshape(len(names), -1)[:, each.rows]
            .T
            for each in examples
        ]
    )
    labels, weights = targets(examples)
    booster = CatBoostClassifier(
        iterations=trees,
        depth=6,
        learning_rate=rate,
        loss_function="CrossEntropy",
        l2_leaf_reg=100,
        border_count=14,
        rsm=0.25,
        leaf_estimation_iterations=1,
        thread_count=1,
        random_seed=0,
        verbose=False,
        allow_writing_files=False,
    ).fit(matrix, labels, sample_weight=weights)
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(f"{folder}/model.json", format="json")
        saved = json.loads(Path(folder, "model.json").read_text())
    leaves = [np.array(tree["leaf_values"]) for tree in saved["oblivious_trees"]]
    scale = max(np.ptp(values) for values in leaves) / 255
    questions: dict[tuple[str, int], int] = {}
    packed = []
    for tree, values in zip(saved["oblivious_trees"], leaves, strict=True):
        asked = [(names[s["float_feature_index"]], int(s["border"])) for s in tree["splits"]]
        numbers = [questions.setdefault(each, len(questions)) for each in reversed(asked)]
        packed.append((numbers, np.round((values - values.min()) / scale).astype("u1").tobytes()))
    offset = saved["scale_and_bias"][1][0] + sum(values.min() for values in leaves)
    return Forest(list(questions), packed, float(scale), float(offset))


def train(examples: list[Example]) -> Model:
    """Each step learns from what the step before says of sites that it was not trained on."""
    folds = sorted({each.fold for each in examples})
    for fold in folds:
        names, openings = linear_weights([each for each in examples if each.fold != fold])
        for each in examples:
            if each.fold == fold:
                each.columns |= each.features.of_names(names)
                is_foreign = crc32(each.site.encode()) % 3 == 0
                each.columns |= each.features.of_openings({} if is_foreign else openings)
    first = forest_of(examples, 120, 0.15)
    halves = [[each for each in examples if each.fold % 2 == half] for half in (0, 1)]
    forests = [forest_of(half, 120, 0.15) for half in halves]
    for half, forest in zip(halves, reversed(forests), strict=True):
        for each in half:
            each.columns |= each.features.context(forest.chances(each.columns))
    return Model(CREDIT, *linear_weights(examples), first, forest_of(examples, 160, 0.07))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--cache", type=Path, help="keep the features in this file between runs")
    parser.add_argument("--output", type=Path, default=ROOT / "sitewalk/extract/content_model.json")
    parser.add_argument("--hold-out", action="store_true", help="leave out the benchmark's sites")
    args = parser.parse_args()
    if args.cache and args.cache.exists():
        examples = pickle.loads(args.cache.read_bytes())
    else:
        random = np.random.default_rng(0)
        examples = [each for page in read_pages(args.pages) if (each := example_of(page, random))]
        if args.cache:
            args.cache.write_bytes(pickle.dumps(examples))
    if args.hold_out:
        examples = [each for each in examples if each.fold != HELD_OUT]
    print(f"{len(examples)} pages, {sum(len(each.rows) for each in examples)} blocks", flush=True)
    args.output.write_bytes(msgspec.json.encode(train(examples)) + b"\n")


if __name__ == "__main__":
    main()
