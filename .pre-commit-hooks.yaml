- id: sitewalk-check
  name: sitewalk check
  description: Find broken links, images and fragments in Markdown and HTML
  language: python
  entry: sitewalk check
  args: [--offline, .]
  # Removing a file or a heading breaks links in files that the commit does not touch.
  pass_filenames: false
  always_run: true
