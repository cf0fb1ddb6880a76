import sys

from sitewalk import walk_api

url = sys.argv[1] + "/api/products?offset={offset}&limit={limit}"

for product in walk_api(url, page_size=3, total_path="total", delay="100ms"):
    print(product["name"])
