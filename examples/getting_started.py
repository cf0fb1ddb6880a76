import sys

from sitewalk import crawl

for page in crawl(sys.argv[1], max_depth=2):
    print(page.status, page.url, page.title)
