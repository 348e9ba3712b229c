from django.urls import path, re_path

from catalog.views import (
    badges,
    compare,
    compare_exports,
    crawlers,
    directories,
    docs,
    downloads,
    home,
    implementation,
    operation,
    records,
    run,
    search,
)

urlpatterns = [
    # Patterns are tried in order, so the busiest come first.
    path("runs/<reference>", run.run_page, name="run"),
    path("runs/<reference>/cite.<extension>", downloads.citation_file, name="citation"),
    path("artifacts/<digest>", downloads.artifact_file, name="artifact"),
    path("search", search.search_page, name="search"),
    path("search/suggestions", search.suggestions, name="search_suggestions"),
    path("", home.home, name="home"),
    path("operations", directories.operations, name="operations"),
    path("operations/<slug>", operation.operation, name="operation"),
    path("compare", compare.compare, name="compare"),
    path("compare.md", compare_exports.compare_markdown, name="compare_markdown"),
    path("compare.csv", compare_exports.compare_csv, name="compare_csv"),
    path("records", records.records, name="records"),
    path("records/feed.xml", records.feed, name="records_feed"),
    path("implementations", directories.implementations, name="implementations"),
    path("implementations/<slug>", implementation.implementation, name="implementation"),
    path("implementations/<slug>/badge.svg", badges.implementation_badge, name="implementation_badge"),
    path("runs/<reference>/badge.svg", badges.run_badge, name="run_badge"),
    path("projects", directories.projects, name="projects"),
    path("projects/<slug>", directories.project, name="project"),
    path("gpus", directories.gpus, name="gpus"),
    path("gpus/<slug>", directories.gpu, name="gpu"),
    path("sources", directories.sources, name="sources"),
    path("sources/<slug>", directories.source, name="source"),
    path("docs", docs.contents, name="docs"),
    path("docs/<path:name>", docs.chapter_or_image, name="docs_page"),
    path("robots.txt", crawlers.robots, name="robots"),
    path("llms.txt", crawlers.llms, name="llms"),
    path("sitemap.xml", crawlers.sitemap_index, name="sitemap_index"),
    path("sitemap-pages.xml", crawlers.sitemap_of_pages, name="sitemap_of_pages"),
    re_path(
        r"^sitemap-(?P<section>[a-z]+)-(?P<place>[1-9][0-9]{0,5}|after\.[\w-]+)\.xml$", crawlers.sitemap, name="sitemap"
    ),
]
