SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA sitewalk_format3;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE sitewalk_format3.bodies (
    digest bytea NOT NULL,
    zlib bytea NOT NULL
);
CREATE TABLE sitewalk_format3.body_parts (
    digest bytea NOT NULL,
    "position" bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE sitewalk_format3.link_texts (
    id bigint NOT NULL,
    text text NOT NULL COLLATE pg_catalog."C",
    rel text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    fragment text NOT NULL COLLATE pg_catalog."C",
    marked integer NOT NULL
);
CREATE TABLE sitewalk_format3.link_urls (
    id bigint NOT NULL,
    url text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.page_contents (
    seq bigint NOT NULL,
    charset text COLLATE pg_catalog."C",
    headers text COLLATE pg_catalog."C",
    data text COLLATE pg_catalog."C",
    anchors text COLLATE pg_catalog."C",
    assets text COLLATE pg_catalog."C",
    links text COLLATE pg_catalog."C",
    text text COLLATE pg_catalog."C",
    markdown text COLLATE pg_catalog."C",
    html bytea
);
CREATE VIEW sitewalk_format3.contents AS
 SELECT c.seq,
    c.charset,
    c.headers,
    c.data,
    c.anchors,
    c.assets,
        CASE
            WHEN (substr(c.links, 2, 1) = '['::text) THEN ( SELECT (json_strip_nulls(json_agg(json_build_object('url', u.url, 'text', NULLIF(t.text, ''::text), 'rel', NULLIF(t.rel, ''::text), 'kind', t.kind, 'fragment', NULLIF(t.fragment, ''::text), 'line', (link.value -> 2), 'marked', NULLIF((t.marked = 1), false)) ORDER BY link.ordinality)))::text AS json_strip_nulls
               FROM ((json_array_elements((c.links)::json) WITH ORDINALITY link(value, ordinality)
                 JOIN sitewalk_format3.link_urls u ON ((u.id = ((link.value ->> 0))::bigint)))
                 JOIN sitewalk_format3.link_texts t ON ((t.id = ((link.value ->> 1))::bigint))))
            ELSE c.links
        END AS links,
    c.text,
    c.markdown,
    c.html
   FROM sitewalk_format3.page_contents c;
CREATE TABLE sitewalk_format3.edges (
    target bytea NOT NULL,
    seq bigint NOT NULL
);
CREATE TABLE sitewalk_format3.files (
    seq bigint NOT NULL,
    url_id bigint NOT NULL,
    url text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    size bigint NOT NULL,
    sha256 text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.item_keys (
    fingerprint bytea NOT NULL
);
CREATE TABLE sitewalk_format3.items (
    seq bigint NOT NULL,
    "position" integer NOT NULL,
    dataset text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.key_values (
    key text NOT NULL COLLATE pg_catalog."C",
    content_type text NOT NULL COLLATE pg_catalog."C",
    body bytea NOT NULL
);
CREATE TABLE sitewalk_format3.notes (
    topic text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.pages (
    seq bigint NOT NULL,
    url_id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL COLLATE pg_catalog."C",
    status integer,
    error_kind text COLLATE pg_catalog."C",
    error_message text COLLATE pg_catalog."C",
    depth integer NOT NULL,
    parent text COLLATE pg_catalog."C",
    redirect_to text COLLATE pg_catalog."C",
    content_type text COLLATE pg_catalog."C",
    title text COLLATE pg_catalog."C",
    size bigint,
    truncated integer NOT NULL,
    duplicate_of text COLLATE pg_catalog."C",
    fetched_at text NOT NULL COLLATE pg_catalog."C",
    elapsed_ms integer NOT NULL,
    digest bytea
);
CREATE TABLE sitewalk_format3.responses (
    id bigint NOT NULL,
    seq bigint NOT NULL,
    key bytea NOT NULL,
    variant text NOT NULL COLLATE pg_catalog."C",
    method text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL COLLATE pg_catalog."C",
    request_headers text NOT NULL COLLATE pg_catalog."C",
    request_body bytea,
    status integer NOT NULL,
    headers text NOT NULL COLLATE pg_catalog."C",
    fetched_at text NOT NULL COLLATE pg_catalog."C",
    elapsed_ms integer NOT NULL,
    digest bytea,
    size bigint,
    truncated integer NOT NULL,
    data text COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.search (
    seq bigint NOT NULL,
    vector tsvector NOT NULL,
    long_text text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.sitemap_entries (
    id bigint NOT NULL,
    fingerprint bytea NOT NULL,
    url text NOT NULL COLLATE pg_catalog."C",
    sitemap text NOT NULL COLLATE pg_catalog."C",
    lastmod text COLLATE pg_catalog."C",
    changefreq text COLLATE pg_catalog."C",
    priority text COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.sitewalk (
    format integer NOT NULL,
    last_commit text NOT NULL
);
CREATE TABLE sitewalk_format3.urls (
    id bigint NOT NULL,
    fingerprint bytea NOT NULL,
    url text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    via text NOT NULL COLLATE pg_catalog."C",
    depth integer NOT NULL,
    parent_id bigint,
    rank bigint NOT NULL,
    anywhere integer NOT NULL,
    request text COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C",
    detail text COLLATE pg_catalog."C"
);
CREATE TABLE sitewalk_format3.vectors (
    seq bigint NOT NULL,
    start bigint NOT NULL,
    digest bytea NOT NULL,
    vector bytea NOT NULL
);
INSERT INTO sitewalk_format3.edges VALUES ('\x4b97f93ec17d342185b8d2ba2ac2b40e', 1);
INSERT INTO sitewalk_format3.edges VALUES ('\x52dc2093144fcb7122d5a52e10a5b55f', 1);
INSERT INTO sitewalk_format3.edges VALUES ('\x9ccb5b30c92b99178f6fac1695606303', 1);
INSERT INTO sitewalk_format3.edges VALUES ('\xc1789cd3b5b877c331307925fef52b54', 1);
INSERT INTO sitewalk_format3.edges VALUES ('\xc3cb50ab06d612e82a254e63ee043eb8', 1);
INSERT INTO sitewalk_format3.edges VALUES ('\xf038ba31fef01a9c804ea624d5993226', 1);
INSERT INTO sitewalk_format3.items VALUES (1, 0, 'default', '{"title":"Shop","label":null}');
INSERT INTO sitewalk_format3.items VALUES (4, 0, 'default', '{"title":"Kettle","label":null}');
INSERT INTO sitewalk_format3.key_values VALUES ('logo', 'application/octet-stream', '\x89504e47');
INSERT INTO sitewalk_format3.link_texts VALUES (1, '/old', '', 'a', '', 0);
INSERT INTO sitewalk_format3.link_texts VALUES (2, '/broken', '', 'a', '', 0);
INSERT INTO sitewalk_format3.link_texts VALUES (3, '/gone', '', 'a', '', 0);
INSERT INTO sitewalk_format3.link_texts VALUES (4, '/private', '', 'a', '', 0);
INSERT INTO sitewalk_format3.link_texts VALUES (5, '/skip', '', 'a', '', 0);
INSERT INTO sitewalk_format3.link_texts VALUES (6, '/later', '', 'a', '', 0);
INSERT INTO sitewalk_format3.link_urls VALUES (1, 'http://shop.test/old');
INSERT INTO sitewalk_format3.link_urls VALUES (2, 'http://shop.test/broken');
INSERT INTO sitewalk_format3.link_urls VALUES (3, 'http://shop.test/gone');
INSERT INTO sitewalk_format3.link_urls VALUES (4, 'http://shop.test/private');
INSERT INTO sitewalk_format3.link_urls VALUES (5, 'http://shop.test/skip');
INSERT INTO sitewalk_format3.link_urls VALUES (6, 'http://shop.test/later');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'settings', '{"values":{"proxy":["http://127.0.0.1:35765"],"max_pages":4,"per_host":1,"max_retries":0,"exclude":["/skip"],"sitemaps":true,"bodies":["html"],"resolve":{"shop.test":"127.0.0.1"},"scope":"domain"},"withheld":{"handler":[]},"kept":true,"seeds":["http://shop.test/"],"started_at":"2026-12-29T19:48:31.547Z"}');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'variant', '[]');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'contents', '["assets","data:headings","data:images","data:meta","data:schema","data:seo","edges","headers","html","links","text"]');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'state', '{"note":"kept"}');
INSERT INTO sitewalk_format3.notes VALUES ('origins', 'http://shop.test', '{"trusted":true,"private":true,"answered":true}');
INSERT INTO sitewalk_format3.notes VALUES ('robots_files', 'http://shop.test', '"User-agent: *\nDisallow: /private"');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'trap_first_host', '"shop.test"');
INSERT INTO sitewalk_format3.notes VALUES ('hosts', 'shop.test', '{"working_url":"http://shop.test/"}');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'seed_reached', 'true');
INSERT INTO sitewalk_format3.notes VALUES ('cookies', '0 shop.test', '[["shop.test",false,"/",false,null,"visitor","1",false]]');
INSERT INTO sitewalk_format3.notes VALUES ('trap_sites', 'shop.test', '{"fetched":2,"earning":2}');
INSERT INTO sitewalk_format3.notes VALUES ('trap_shapes', 'shop.test/', '{"fetched":1,"earning":1,"run":1}');
INSERT INTO sitewalk_format3.notes VALUES ('trap_hashes', '0', '[1891731056,1841964652,1660080625,3030225291,1717098757,3611233458]');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'sessions', '[0]');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'delivered', '6');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'stats', '{"pages":5,"failed":1,"skipped":1,"queued":3,"items":2,"checked":0,"retries":0,"bytes":252,"by_status":{"200":2,"301":1,"500":1,"404":1},"by_error":{"http":1},"by_skip_reason":{"exclude":1},"by_unread_reason":{},"first_unread":{},"elapsed":0.532,"fetch_ms_total":11,"fetch_ms_max":5,"stop_reason":"max_pages","problem":null,"cached":0,"files":0,"truncated":0,"rows":0,"selected":0,"fill_rates":{"title":1.0,"label":0.0},"unmatched_selectors":[],"waiting":null}');
INSERT INTO sitewalk_format3.notes VALUES ('crawl', 'counted', '4');
INSERT INTO sitewalk_format3.page_contents VALUES (1, 'UTF-8', '[["Content-Type","text/html; charset=utf-8"],["Content-Length","179"]]', '{"seo":{"title":"Shop","description":"","h1":"","word_count":1,"article_word_count":1,"excerpt":"/old/broken/gone/private/skip/later","fingerprint":null},"headings":{"headings":[],"counts":{"h1":0,"h2":0,"h3":0,"h4":0,"h5":0,"h6":0},"issues":{"missing_h1":true,"multiple_h1":false,"h1_not_first":false,"skipped_levels":false}},"images":{"images":[],"counts":{"total":0,"missing":0,"decorative":0,"present":0,"lazy_loaded":0}},"meta":{"canonical":null,"canonical_count":0,"robots":{"noindex":false,"nofollow":false,"noarchive":false,"nosnippet":false,"raw":null},"open_graph":{},"twitter_card":{},"hreflang":[],"viewport":null,"html":{"hidden_letters":0}},"schema":{"blocks":[],"types":[],"has_schema":false,"errors":[]}}', '[]', '[]', '[[1,1,1],[2,2,1],[3,3,1],[4,4,1],[5,5,1],[6,6,1]]', '/old/broken/gone/private/skip/later', NULL, '\x3c7469746c653e53686f703c2f7469746c653e3c6120687265663d222f6f6c64223e2f6f6c643c2f613e3c6120687265663d222f62726f6b656e223e2f62726f6b656e3c2f613e3c6120687265663d222f676f6e65223e2f676f6e653c2f613e3c6120687265663d222f70726976617465223e2f707269766174653c2f613e3c6120687265663d222f736b6970223e2f736b69703c2f613e3c6120687265663d222f6c61746572223e2f6c617465723c2f613e');
INSERT INTO sitewalk_format3.page_contents VALUES (2, NULL, '[["Content-Type","text/plain"],["Content-Length","23"]]', '{"format":"text","translations":[]}', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sitewalk_format3.page_contents VALUES (3, NULL, '[["Location","/kettle"],["Content-Type","text/html; charset=utf-8"],["Content-Length","0"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sitewalk_format3.page_contents VALUES (4, 'UTF-8', '[["Content-Type","text/html; charset=utf-8"],["Content-Length","73"]]', '{"seo":{"title":"Kettle","description":"","h1":"Kettle","word_count":9,"article_word_count":9,"excerpt":"Kettle Copper kettles. 東京都の天気","fingerprint":null},"headings":{"headings":[{"level":1,"text":"Kettle"}],"counts":{"h1":1,"h2":0,"h3":0,"h4":0,"h5":0,"h6":0},"issues":{"missing_h1":false,"multiple_h1":false,"h1_not_first":false,"skipped_levels":false}},"images":{"images":[],"counts":{"total":0,"missing":0,"decorative":0,"present":0,"lazy_loaded":0}},"meta":{"canonical":null,"canonical_count":0,"robots":{"noindex":false,"nofollow":false,"noarchive":false,"nosnippet":false,"raw":null},"open_graph":{},"twitter_card":{},"hreflang":[],"viewport":null,"html":{"hidden_letters":0}},"schema":{"blocks":[],"types":[],"has_schema":false,"errors":[]}}', '[]', '[]', '[]', 'Kettle
Copper kettles. 東京都の天気', NULL, '\x3c7469746c653e4b6574746c653c2f7469746c653e3c68313e4b6574746c653c2f68313e3c703e436f70706572206b6574746c65732e20e69db1e4baace983bde381aee5a4a9e6b097');
INSERT INTO sitewalk_format3.page_contents VALUES (5, NULL, '[["Content-Type","text/html; charset=utf-8"],["Content-Length","10"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sitewalk_format3.page_contents VALUES (6, NULL, '[["Content-Type","text/html; charset=utf-8"],["Content-Length","10"]]', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO sitewalk_format3.pages VALUES (1, 1, 'page', 'http://shop.test/', 200, NULL, NULL, 0, NULL, NULL, 'text/html', 'Shop', 179, 0, NULL, '2026-12-29T19:48:32.010Z', 3, '\xc5256750729142189486990ec8d76947');
INSERT INTO sitewalk_format3.pages VALUES (2, 2, 'sitemap', 'http://shop.test/sitemap.xml', 200, NULL, NULL, 1, NULL, NULL, 'text/plain', NULL, 23, 0, NULL, '2026-12-29T19:48:32.018Z', 1, NULL);
INSERT INTO sitewalk_format3.pages VALUES (3, 3, 'page', 'http://shop.test/old', 301, NULL, NULL, 1, 'http://shop.test/', 'http://shop.test/kettle', 'text/html', NULL, 0, 0, NULL, '2026-12-29T19:48:32.024Z', 1, NULL);
INSERT INTO sitewalk_format3.pages VALUES (4, 10, 'page', 'http://shop.test/kettle', 200, NULL, NULL, 1, 'http://shop.test/sitemap.xml', NULL, 'text/html', 'Kettle', 73, 0, NULL, '2026-12-29T19:48:32.029Z', 1, '\xa70d276c6c1f4b160a2363a547140e05');
INSERT INTO sitewalk_format3.pages VALUES (5, 4, 'page', 'http://shop.test/broken', 500, 'http', 'HTTP 500', 1, 'http://shop.test/', NULL, 'text/html', NULL, 10, 0, NULL, '2026-12-29T19:48:32.040Z', 5, NULL);
INSERT INTO sitewalk_format3.pages VALUES (6, 5, 'page', 'http://shop.test/gone', 404, NULL, NULL, 1, 'http://shop.test/', NULL, 'text/html', NULL, 10, 0, NULL, '2026-12-29T19:48:32.042Z', 1, NULL);
INSERT INTO sitewalk_format3.search VALUES (1, '''_'':2,5 ''broken'':7 ''gone'':8 ''later'':11 ''old'':6 ''private'':9 ''shop'':1A,3B ''skip'':10 ''test'':4B ''§shop''', '');
INSERT INTO sitewalk_format3.search VALUES (4, '''_'':2,6 ''copper'':8 ''kettle'':1A,5B,7 ''kettles'':9 ''shop'':3B ''test'':4B ''§kettle'' ''の'':13 ''京'':11 ''天'':14 ''東'':10 ''気'':15 ''都'':12', '');
INSERT INTO sitewalk_format3.sitemap_entries VALUES (1, '\x3b49e4a12265c291aa12bdc8c78ee259', 'http://shop.test/kettle', 'http://shop.test/sitemap.xml', NULL, NULL, NULL);
INSERT INTO sitewalk_format3.sitewalk VALUES (3, '6df41adedeb315b66e113296');
INSERT INTO sitewalk_format3.urls VALUES (6, '\xc1789cd3b5b877c331307925fef52b54', 'http://shop.test/private', 'shop.test', 'page', 'link', 1, 1, 6, 0, NULL, 'queued', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (7, '\x9ccb5b30c92b99178f6fac1695606303', 'http://shop.test/skip', 'shop.test', 'page', 'link', 1, 1, 7, 0, NULL, 'skipped', 'exclude', '/skip');
INSERT INTO sitewalk_format3.urls VALUES (8, '\xc3cb50ab06d612e82a254e63ee043eb8', 'http://shop.test/later', 'shop.test', 'page', 'link', 1, 1, 8, 0, NULL, 'queued', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (9, '\xee4c48bbb989cfabf1c9a4b3cdfd0568', 'http://shop.test/order', 'shop.test', 'page', 'handler', 1, 1, 9, 0, '{"method":"POST","headers":{"Content-Type":"application/x-www-form-urlencoded"},"body":"bj0y","label":"order","user_data":{"id":7},"own_key":true}', 'queued', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (1, '\x3e89105fa2a73d9b449817a962d926eb', 'http://shop.test/', 'shop.test', 'page', 'seed', 0, NULL, 1, 0, NULL, 'done', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (2, '\xb4ed1d12085ad265a182e5a4ec90c5af', 'http://shop.test/sitemap.xml', 'shop.test', 'sitemap', 'sitemap', 1, NULL, 2, 0, NULL, 'done', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (3, '\x52dc2093144fcb7122d5a52e10a5b55f', 'http://shop.test/old', 'shop.test', 'page', 'link', 1, 1, 3, 0, NULL, 'done', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (4, '\xf038ba31fef01a9c804ea624d5993226', 'http://shop.test/broken', 'shop.test', 'page', 'link', 1, 1, 4, 0, NULL, 'done', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (5, '\x4b97f93ec17d342185b8d2ba2ac2b40e', 'http://shop.test/gone', 'shop.test', 'page', 'link', 1, 1, 5, 0, NULL, 'done', NULL, NULL);
INSERT INTO sitewalk_format3.urls VALUES (10, '\x3b49e4a12265c291aa12bdc8c78ee259', 'http://shop.test/kettle', 'shop.test', 'page', 'sitemap', 1, 2, 10, 0, NULL, 'done', NULL, NULL);
ALTER TABLE ONLY sitewalk_format3.bodies
    ADD CONSTRAINT bodies_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY sitewalk_format3.body_parts
    ADD CONSTRAINT body_parts_pkey PRIMARY KEY (digest, "position");
ALTER TABLE ONLY sitewalk_format3.page_contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY sitewalk_format3.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (target, seq);
ALTER TABLE ONLY sitewalk_format3.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY sitewalk_format3.files
    ADD CONSTRAINT files_url_id_key UNIQUE (url_id);
ALTER TABLE ONLY sitewalk_format3.item_keys
    ADD CONSTRAINT item_keys_pkey PRIMARY KEY (fingerprint);
ALTER TABLE ONLY sitewalk_format3.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (seq, "position");
ALTER TABLE ONLY sitewalk_format3.key_values
    ADD CONSTRAINT key_values_pkey PRIMARY KEY (key);
ALTER TABLE ONLY sitewalk_format3.link_texts
    ADD CONSTRAINT link_texts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sitewalk_format3.link_urls
    ADD CONSTRAINT link_urls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sitewalk_format3.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (topic, name);
ALTER TABLE ONLY sitewalk_format3.pages
    ADD CONSTRAINT pages_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY sitewalk_format3.responses
    ADD CONSTRAINT responses_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sitewalk_format3.search
    ADD CONSTRAINT search_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY sitewalk_format3.sitemap_entries
    ADD CONSTRAINT sitemap_entries_fingerprint_key UNIQUE (fingerprint);
ALTER TABLE ONLY sitewalk_format3.sitemap_entries
    ADD CONSTRAINT sitemap_entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sitewalk_format3.urls
    ADD CONSTRAINT urls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sitewalk_format3.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (seq, start);
CREATE INDEX pages_digest ON sitewalk_format3.pages USING btree (digest) WHERE ((digest IS NOT NULL) AND (duplicate_of IS NULL));
CREATE UNIQUE INDEX pages_url ON sitewalk_format3.pages USING btree (url_id);
CREATE INDEX responses_key ON sitewalk_format3.responses USING btree (key);
CREATE INDEX responses_page ON sitewalk_format3.responses USING btree (seq);
CREATE INDEX search_titles ON sitewalk_format3.search USING gin (ts_filter(vector, '{a,b}'::"char"[]));
CREATE INDEX search_words ON sitewalk_format3.search USING gin (vector);
CREATE INDEX urls_queue ON sitewalk_format3.urls USING btree (host, rank) WHERE (state = 'queued'::text);
CREATE UNIQUE INDEX urls_seen ON sitewalk_format3.urls USING btree (fingerprint);
CREATE INDEX vectors_digest ON sitewalk_format3.vectors USING btree (digest);
