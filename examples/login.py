import os
import sys

from sitewalk import Context, Request, Router, crawl

router = Router()


@router.default
def log_in(ctx: Context) -> None:
    fields = dict(ctx.doc.select("form")[0].form_data())  # with its hidden token
    fields.update(user="ada", password=os.environ["SHOP_PASSWORD"])
    ctx.enqueue(Request.form(ctx.url, fields, label="account"))


@router.handler("account")  # the label and the new cookie follow the redirect
def account(ctx: Context) -> None:
    ctx.push_data([order.text for order in ctx.doc.select(".order")])


for page in crawl(f"{sys.argv[1]}/login", handler=router):
    print(page.status, page.url, page.items)
