import sys

from sitewalk import Context, Router, crawl

router = Router()


@router.default
def listing(ctx: Context) -> None:
    ctx.enqueue_links("li.product", label="product")
    ctx.enqueue_links("a.next")


@router.handler("product")
def product(ctx: Context) -> None:
    name, price = ctx.doc.select("h1, .price")
    ctx.push_data({"name": name.text, "price": int(price.text), "url": ctx.url})


for page in crawl(f"{sys.argv[1]}/products?page=1", handler=router):
    for item in page.items:
        print(item)
