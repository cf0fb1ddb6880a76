"""Small sites for each generator. A link's text says what the generator's own build makes of it.

`ok` works, `dead` is broken, and `later` works but no source shows that.
`python -m tests.support.docs_builds NAME` builds a site, and holds these words against it.
"""


def links(**by_text):
    return "".join(
        f"\n[{text}]({href})\n" for text, hrefs in by_text.items() for href in hrefs.split()
    )


HEADINGS = """
## Café & crème: 2.0

## 1. Again

## 1. Again

## `a_b()` - c
"""

VITEPRESS = {
    "docs/.vitepress/config.mts": """
        // srcDir: 'commented-out',
        export default {
          base: '/project/', ignoreDeadLinks: true,
          rewrites: { 'packages/:name/:rest*': ':name/:rest*' },
          themeConfig: { sidebar: { '/guide/': { base: '/guide/', items: [] } } },
        }""",
    "docs/index.md": "# Home\n"
    + links(
        ok="guide/a ./guide/a.md guide/a.html /guide/a /guide/ guide/index /guide/index.md "
        "/logo.svg /extra.html /one/use guide/a#cafe-creme-2-0 guide/a#_1-again-1 guide/a#a-b-c "
        "guide/a#own guide/a#new guide/README",
        dead="guide/b /guide/b.md /empty/ /public/logo.svg guide/a#gone /packages/one/use",
        later="/items/first guide/whole#included",
    )
    + "\n::: tip\n[dead](in-a-tip)\n:::\n\n![ok](/logo.svg) ![ok](./guide/near.svg)\n",
    "docs/guide/index.md": links(ok="a ../ ./", dead="guide/a"),
    "docs/guide/README.md": "# Not an index",
    "docs/guide/a.md": f"# A\n{HEADINGS}\n## Named {{#own}}\n\n## New <Badge text='1' /> :tada:\n",
    "docs/guide/whole.md": "# Whole\n\n<!--@include: ./part.md-->\n",
    "docs/guide/part.md": "## Included\n",
    "docs/guide/near.svg": "<svg/>",
    "docs/packages/one/use.md": links(ok="../guide/a", dead="../guide/b"),
    "docs/items/[id].md": "# Item",
    "docs/items/[id].paths.mjs": "export default { paths: () => [{ params: { id: 'first' } }] }",
    "docs/public/logo.svg": "<svg/>",
    "docs/public/extra.html": '<a href="/project/guide/a">ok</a>',
}

DOCUSAURUS = {
    "docusaurus.config.js": """
        module.exports = {
          title: 'T', url: 'https://docs.test', baseUrl: '/project/', onBrokenLinks: 'ignore',
          markdown: { hooks: { onBrokenMarkdownLinks: 'ignore' } },
          presets: [['classic', { docs: { routeBasePath: 'manual' }, theme: {} }]],
          plugins: [
            ['@docusaurus/plugin-content-docs', { id: 'c', path: 'community', routeBasePath: 'c' }],
          ],
        }""",
    "docs/intro.mdx": """---
title: Intro
---
import Link from '@docusaurus/Link';
import Tabs from '@theme/Tabs';
import TabItem from '@theme/TabItem';
export const data = {
  a: '[not](a-link)',

  b: <a href="nor-this">x</a>,
};

{/* [not](a-link)

*/}
<Tabs>
  <TabItem value="a" label="A" attributes={{title: '[not](a-link)'}}>
    [dead](./in-a-tab.md) [ok](./01-guide/02-a.md)
  </TabItem>
</Tabs>

<Link to="/manual/guide/a"></Link> <img src={require('./near.png').default} alt="" />
"""
    + links(
        ok="./01-guide/02-a.md 01-guide/02-a.md /01-guide/02-a.md guide/a /manual/guide/a "
        "/project/manual/guide/a /manual/guide /manual/moved /manual/guide/own-id /c/team / "
        "/about /blog /blog/2021/08/01/first /blog/second /img/logo.png guide/a#café--crème-20 "
        "guide/a#1-again-1 guide/a#own @site/static/img/logo.png ./near.png",
        dead="./gone.md /manual/01-guide/02-a /docs/intro /manual/guide/slugged guide/a#gone "
        "/static/img/gone.png /blog/first /nothing",
        later="/manual/category/more /blog/archive guide/own-id#included",
    ),
    "docs/near.png": "png",
    "docs/01-guide/README.md": links(ok="a ../intro.mdx ../intro"),
    "docs/01-guide/02-a.md": f"# A\n{HEADINGS}\n## Named {{#own}}\n" + links(ok="own-id", dead="b"),
    "docs/01-guide/slugged.md": "---\nslug: /moved\n---\n" + links(ok="intro", dead="a"),
    "docs/01-guide/named.mdx": "---\nid: own-id\n---\nimport Part from './_part.md';\n\n<Part />\n",
    "docs/01-guide/_part.md": "## Included\n",
    "docs/more/_category_.json": '{"label": "More", "link": {"type": "generated-index"}}',
    "docs/more/x.md": "# X",
    "community/team.md": links(ok="/manual/intro"),
    "blog/2021-08-01-first/index.md": links(ok="../2021-08-02-b.md"),
    "blog/2021-08-02-b.md": "---\nslug: second\n---\n# Second",
    "src/pages/index.js": "export default () => null",
    "src/pages/about.md": links(ok="manual/intro"),
    "static/img/logo.png": "png",
}

MDBOOK = {
    "book.toml": '[book]\nsrc = "text"\n[output.html.redirect]\n"/old.html" = "guide/a.html"',
    "text/SUMMARY.md": "[Intro](intro.md)\n\n- [Guide](guide/README.md)\n  - [A](./guide/a.md)\n"
    "- [Whole][w]\n- [Draft]()\n\n[w]: whole.md\n",
    "text/intro.md": "# Intro\n"
    + links(
        ok="guide/a.md guide/a.html guide/index.html guide/index.md guide/ index.html /guide/a.md "
        "logo.svg guide/a.md#café--crème-20 guide/a.md#1-again-1 guide/a.md#a_b---c",
        dead="guide/b.md guide/b.html guide/README.md unlisted.md guide/a.md#gone gone.svg",
        later="print.html old.html whole.md#included",
    ),
    "text/guide/README.md": links(ok="a.md ../intro.md", dead="intro.md"),
    "text/guide/a.md": f"# A\n{HEADINGS}",
    "text/whole.md": "# Whole\n\n{{#include unlisted.md}}\n",
    "text/unlisted.md": "## Included\n",
    "text/logo.svg": "<svg/>",
}

MKDOCS = {
    "mkdocs.yml": """
site_name: !ENV [NAME, T]
site_url: https://docs.test/project/
markdown_extensions:
  - admonition
  - attr_list
  - pymdownx.snippets
  - pymdownx.superfences
  - pymdownx.emoji:
      emoji_generator: !!python/name:pymdownx.emoji.to_alt
""",
    "docs/README.md": "# Home\n"
    + links(
        ok="guide/a.md guide/a/ guide/a guide/ /project/guide/a/ logo.svg guide/a.md#cafe-creme-20 "
        "guide/a.md#1-again_1 guide/a.md#a_b-c guide/a.md#own guide/a.md#tight",
        dead="guide/b.md guide/a.html guide/a.md#1-again-1 ../CHANGES.md",
        later="guide/whole.md#included",
    )
    + "\n!!! note\n\n    [dead](in-a-note.md)\n\n    ```\n    [not](a-link.md)\n    ```\n"
    + "\nCode:\n\n    [not](a-link.md)\n",
    "docs/guide/index.md": links(ok="a.md ../README.md"),
    "docs/guide/a.md": f"# A\n{HEADINGS}\n## Named {{: #own }}\n\n##Tight\n"
    + links(ok="../logo.svg ../../logo.svg ../whole/", dead="whole")
    + '\n<a href="../../logo.svg">ok</a> <a href="../logo.svg">dead</a>\n',
    "docs/guide/whole.md": '# Whole\n\n--8<-- "CHANGES.md"\n',
    "docs/logo.svg": "<svg/>",
    "CHANGES.md": "## Included\n",
}

HUGO = {
    "hugo.toml": """
baseURL = "https://docs.test/project/"
refLinksErrorLevel = "WARNING"
refLinksNotFoundURL = "/project/not-found"
[permalinks]
posts = "/:year/:slug/"
""",
    "layouts/_default/single.html": '<main id="page">{{ .Content }}',
    "layouts/_default/list.html": "<main>{{ .Content }}",
    "layouts/shortcodes/note.html": "{{ .Inner | markdownify }}",
    "layouts/shortcodes/part.html": "<p id=included>",
    "content/_index.md": '+++\ntitle = "[not](a-link)"\n+++\n'
    + links(
        ok="guide/a/ guide/a guide/ /project/guide/a/ guide/mixed-case/ guide/renamed/ old/ "
        "2021/first-post/ posts/ logo.svg guide/bundle/near.svg guide/a/#café--crème-20 "
        "guide/a/#1-again-1 guide/a/#own guide/a/#page elsewhere/",
        dead="guide/b/ guide/a.md guide/slugged/ guide/draft/ posts/first/ guide/a/#gone",
        later="tags/x/ index.xml guide/bundle/#included",
    )
    + """
[ok]({{< ref "guide/a.md#own" >}}) [ok]({{< relref "/guide" >}}) [ok]({{% ref "slugged" %}})

[dead]({{< ref "guide/gone.md" >}})

{{< highlight md >}}
[not](a-link)
{{< /highlight >}}

{{< note kind="a" >}}
<a href="not-a-link"></a> [dead](in-a-note/)
{{< /note >}}
""",
    "content/guide/_index.md": links(ok="a/", dead="../a/"),
    "content/guide/a.md": f"{HEADINGS}\n## Named {{#own}}\n"
    + links(ok="../renamed/", dead="renamed/")
    + '\n[ok]({{< relref "bundle" >}})',
    "content/guide/Mixed Case.md": "Text",
    "content/guide/slugged.md": "---\nslug: renamed\naliases: [/old/]\ntags: [x]\n---\n",
    "content/guide/placed.md": "---\nurl: /elsewhere/\n---\n",
    "content/guide/draft.md": "---\ndraft: true\n---\n",
    "content/guide/bundle/index.md": "![ok](near.svg)\n\n{{< part >}}\n",
    "content/guide/bundle/near.svg": "<svg/>",
    "content/posts/first.md": "---\ntitle: First Post\ndate: 2021-08-01\n---\n",
    "static/logo.svg": "<svg/>",
}

MULTILINGUAL_HUGO = {
    "config/_default/hugo.yaml": "baseURL: /\ndefaultContentLanguageInSubdir: true",
    "config/_default/languages.yaml": "en: {weight: 1}\nde: {weight: 2}",
    "layouts/_default/single.html": "<main>{{ .Content }}",
    "layouts/_default/list.html": "<main>{{ .Content }}",
    "content/a.md": links(ok="/de/a/ /b/ b.md#english /en/", dead="/c/ /de/only/ b.md#deutsch"),
    "content/a.de.md": links(ok="/en/only/ b.md#deutsch ../b/#deutsch", dead="../only/"),
    "content/b.md": "## English",
    "content/b.de.md": "## Deutsch",
    "content/only.md": "Text",
}

SITES = {
    "vitepress": VITEPRESS,
    "docusaurus": DOCUSAURUS,
    "mdbook": MDBOOK,
    "mkdocs": MKDOCS,
    "hugo": HUGO,
    "multilingual-hugo": MULTILINGUAL_HUGO,
}


def write_site(files, top):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content, encoding="utf-8")
