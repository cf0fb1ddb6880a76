// Follow every link of a site with spider-rs, and scrape nothing. Argument: URL.
const { Website } = require("@spider-rs/spider-rs");

new Website(process.argv[2]).withRespectRobotsTxt(false).build().crawl();
