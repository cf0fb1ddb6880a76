// Scrape the shop into items.json. Arguments: URL disk|memory.
const { writeFileSync } = require("node:fs");
const { CheerioCrawler, Configuration, LogLevel, log } = require("@crawlee/cheerio");

const [url, storage] = process.argv.slice(2);
log.setLevel(LogLevel.WARNING);

async function requestHandler({ $, pushData, enqueueLinks }) {
  const products = $("li.product")
    .toArray()
    .map((element) => {
      const product = $(element);
      return {
        id: product.attr("data-id"),
        name: product.find(".name").text(),
        price: product.find(".price").text(),
        link: product.find("a").attr("href"),
      };
    });
  await pushData({ title: $("title").text(), products });
  await enqueueLinks();
}

const crawler = new CheerioCrawler(
  {
    requestHandler,
    minConcurrency: 50,
    maxConcurrency: 50,
    useSessionPool: false,
    persistCookiesPerSession: false,
  },
  new Configuration({ persistStorage: storage === "disk" }),
);

crawler.run([url]).then(async () => {
  writeFileSync("items.json", JSON.stringify((await crawler.getData()).items));
});
