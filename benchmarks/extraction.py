"""How well the page reader finds an article's text: F1 of four-word shingles."""

import re
from collections import Counter
from statistics import mean

import lxml.html

from arklex_search.search.extract import extract
from benchmarks.data import arguments, rows


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[i : i + 4]) for i in range(len(words) - 3))


def all_text(html):
    tree = lxml.html.fromstring(html.encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    return " ".join(tree.xpath("//body//text()[not(ancestor::script or ancestor::style)]"))


def main_text(html):
    document, _ = extract(html.encode(), "text/html", None)
    return "\n\n".join(block.text for block in document.blocks)


def score(pages, read):
    precisions, recalls = [], []
    for page in pages:
        found, wanted = shingles(read(page["html"])), shingles(page["text"])
        shared = (found & wanted).total()
        precisions.append(shared / (found.total() or 1))
        recalls.append(shared / wanted.total())
    precision, recall = mean(precisions), mean(recalls)
    return precision, recall, 2 * precision * recall / (precision + recall)


def main():
    args = arguments(__doc__).parse_args()
    pages = rows(args.data, "article_pages", args.split)
    print(f"{len(pages)} pages ({args.split})")
    for name, read in {
        "all visible text": all_text,
        "page reader": main_text,
    }.items():
        print("{:18} precision {:.3f}  recall {:.3f}  F1 {:.3f}".format(name, *score(pages, read)))


if __name__ == "__main__":
    main()
