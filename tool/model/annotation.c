#include "tool/model/annotation.h"

const struct source_line *annotation_line(const struct annotation *annotation,
					  const struct instruction *instruction)
{
	return instruction->line_index < annotation->lines.count
		       ? &annotation->lines.items[instruction->line_index]
		       : NULL;
}

double annotation_share(const struct annotation *annotation, uint64_t weight)
{
	return annotation->weight ? (double)weight / (double)annotation->weight : 0;
}

void annotation_free(struct annotation *annotation)
{
	array_free(&annotation->lines);
	array_free(&annotation->instructions);
	array_free(&annotation->caveats);
	interner_free(&annotation->strings);
}
