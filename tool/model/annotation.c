#include "tool/model/annotation.h"

#include "tool/base/text.h"

const struct source_line *annotation_line(const struct annotation *annotation,
					  const struct instruction *instruction)
{
	return instruction->line_index < annotation->lines.count
		       ? &annotation->lines.items[instruction->line_index]
		       : NULL;
}

bool annotation_shows(const struct annotation *annotation, const struct source_line *line)
{
	return line->total || (line->text && line->file == annotation->lines.items[0].file);
}

double annotation_share(const struct annotation *annotation, uint64_t weight)
{
	return share_of(weight, annotation->weight);
}

void annotation_free(struct annotation *annotation)
{
	array_free(&annotation->lines);
	array_free(&annotation->instructions);
	array_free(&annotation->caveats);
	interner_free(&annotation->strings);
}
