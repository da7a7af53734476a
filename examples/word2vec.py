"""Trains gensim's word2vec on a corpus that one thread cleans as it goes.

    python3 word2vec.py list|set [WORKERS] [SENTENCES]

Slow:  python3 word2vec.py list    clean_data searches a long list, and the workers starve
Fixed: python3 word2vec.py set
"""

import random
import sys
from collections.abc import Collection, Iterator

from gensim.models import Word2Vec


def clean_data(line: str, stop_words: Collection[str]) -> list[str]:
    return [word for word in line.lower().split() if word not in stop_words]


class Corpus:
    def __init__(self, lines: list[str], stop_words: Collection[str]) -> None:
        self.lines = lines
        self.stop_words = stop_words

    def __iter__(self) -> Iterator[list[str]]:
        for line in self.lines:
            yield clean_data(line, self.stop_words)


def main() -> None:
    stop_words = {"list": list, "set": set}[sys.argv[1]](f"stop{n}" for n in range(2500))
    workers = int(sys.argv[2]) if len(sys.argv) > 2 else 32
    sentences = int(sys.argv[3]) if len(sys.argv) > 3 else 1200
    generator = random.Random(1)
    words = [f"Word{n}" for n in range(2000)]
    lines = [" ".join(generator.choices(words, k=30)) for _ in range(sentences)]
    model = Word2Vec(
        Corpus(lines, stop_words), workers=workers, epochs=6, vector_size=300, negative=40
    )
    print(f"learned {len(model.wv)} words")


if __name__ == "__main__":
    main()
