# The same migration with and without ten ordinary rules, one of which refiles every item.
connectors:
  share: {adapter: filesystem, path: "${SOURCE}"}
  plain: {adapter: filesystem, path: "${TARGETS}/plain"}
  ruled: {adapter: filesystem, path: "${TARGETS}/ruled"}

mapping_lists:
  folders: {entries: {pdf: Reports, docx: Drafts, bin: Data}}

object_types:
  document:
    attributes:
      path: {type: string, required: true, max_length: 400}
      title: {type: string, required: true, max_length: 100}
      slug: {type: string, pattern: "[a-z0-9-]+"}
      number: {type: integer, required: true}
      department: {type: id, min_length: 1}
      format: {type: string, allowed: [PDF, DOCX, BIN]}
      weight: {type: string, allowed: [small, large]}
      review: {type: datetime, required: true}
      keywords: {type: string, repeating: true}
      origin: {type: string}

rule_sets:
  ten:
    routes:
      - name: documents
        when: extension IN ('pdf', 'docx', 'bin')
        type: document
        attributes:
          path:
            - MapValue(extension, 'folders')
            - Concatenate('/', step1, path)
          title: ReplaceStringRegex(name, '\.\w+$', '')
          slug: Slug(name)
          number: SubStringRegex(name, '\d+')
          department: GetPathLevel(path, '/', 1, 1)
          format: ToUpperCase(extension)
          weight: If(size > 10000, 'large', 'small')
          review: CalculateNewDate(lastmodificationtime, 1, 0, 0)
          keywords: SingleToRepeatingValues(systemid, '/')
          origin: {value: File share}

jobs:
  plain: {source: share, target: plain}
  ruled: {source: share, target: ruled, rules: ten}
