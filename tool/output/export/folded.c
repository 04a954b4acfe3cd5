#include "tool/output/export/folded.h"

#include "tool/base/fatal.h"
#include "tool/base/intern.h"
#include "tool/base/text.h"

/* A line is a list of words, each a name as it is printed. Equal lines add up. */
struct folder {
	const struct profile *profile;
	struct interner words, lines;
	uint32_t *word_of_function; /* + 1 */
	ARRAY(uint64_t) weights;    /* by line */
	id_list functions, line;
	struct buffer scratch;
};

static uint32_t word_for(struct folder *folder, const char *name, const char *suffix)
{
	folder->scratch.size = 0;
	text_escape(&folder->scratch, *name ? name : "[unknown]");
	for (char *next = (char *)folder->scratch.bytes; (next = strchr(next, ';'));)
		*next = ':';
	buffer_add_string(&folder->scratch, suffix);
	must(!folder->scratch.failed);
	return must_intern(&folder->words, folder->scratch.bytes, folder->scratch.size);
}

static uint32_t function_word(struct folder *folder, uint32_t id)
{
	const struct function *function = &folder->profile->functions.items[id];
	enum perch_module_kind kind = folder->profile->modules.items[function->module].kind;

	if (!folder->word_of_function[id])
		folder->word_of_function[id] = 1 + word_for(folder, function->name,
							    function->inlined		  ? "_[i]"
							    : kind == PERCH_MODULE_KERNEL ? "_[k]"
							    : kind == PERCH_MODULE_JIT	  ? "_[j]"
											  : "");
	return folder->word_of_function[id] - 1;
}

static void add_word(struct folder *folder, uint32_t word)
{
	must(array_push(&folder->line, word));
}

static void fold_entry(struct folder *folder, const struct entry_key *key, uint64_t weight)
{
	const struct thread *thread = &folder->profile->threads.items[key->thread];
	uint32_t line;

	folder->line.count = 0;
	/* Folded text that came without thread names goes out without them. */
	if (thread->comm || thread->tid >= 0 ||
	    !profile_find_note(folder->profile, FOLDED_NOTE_KEY))
		add_word(folder, word_for(folder, thread->comm ?: "", ""));
	if (profile_stack(folder->profile, key->stack).end != PERCH_STACK_COMPLETE)
		add_word(folder, word_for(folder, TRUNCATED_FRAME_NAME, ""));
	profile_stack_functions(folder->profile, key->stack, &folder->functions);
	array_for_each(function, &folder->functions)
		add_word(folder, function_word(folder, *function));
	if (key->state != STATE_RUNNING)
		add_word(folder, word_for(folder, state_frame_name(key->state), ""));
	line = must_intern(&folder->lines, folder->line.items,
			   folder->line.count * sizeof(uint32_t));
	must(array_extend(&folder->weights, (size_t)line + 1));
	folder->weights.items[line] += weight;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct folder *folder = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const uint32_t *a_words = interner_key(&folder->lines, a),
		       *b_words = interner_key(&folder->lines, b);
	size_t a_size = interner_key_size(&folder->lines, a),
	       b_size = interner_key_size(&folder->lines, b);

	for (size_t i = 0; i < MIN(a_size, b_size) / sizeof(uint32_t); i++)
		if (a_words[i] != b_words[i])
			return strcmp(interner_key(&folder->words, a_words[i]),
				      interner_key(&folder->words, b_words[i]));
	return COMPARE(a_size, b_size);
}

static void print_line(struct out *out, const struct folder *folder, uint32_t line, uint64_t weight)
{
	const uint32_t *words = interner_key(&folder->lines, line);
	size_t count = interner_key_size(&folder->lines, line) / sizeof(*words);

	for (size_t i = 0; i < count; i++) {
		out_bytes(out, interner_key(&folder->words, words[i]),
			  interner_key_size(&folder->words, words[i]) - 1);
		out_char(out, i + 1 < count ? ';' : ' ');
	}
	out_decimal(out, weight, 0);
	out_char(out, '\n');
}

void print_folded(struct out *out, const struct profile *profile, const struct selection *selection)
{
	struct folder folder = {profile,
				.word_of_function = allocate(uint32_t, profile->functions.count)};
	uint64_t unit = selection->view == VIEW_CPU ? 1 : NS_PER_US;
	uint32_t *order;

	array_for_each(entry, &profile->entries)
		if (selected_weight(selection, entry))
			fold_entry(&folder, &entry->key, selected_weight(selection, entry));
	order = allocate(uint32_t, folder.weights.count);
	for (uint32_t i = 0; i < folder.weights.count; i++)
		order[i] = i;
	qsort_r(order, folder.weights.count, sizeof(*order), compare_lines, &folder);
	for (size_t i = 0; i < folder.weights.count; i++) {
		uint64_t weight = (folder.weights.items[order[i]] + unit / 2) / unit;

		if (weight)
			print_line(out, &folder, order[i], weight);
	}
	free(order);
	free(folder.word_of_function);
	interner_free(&folder.words);
	interner_free(&folder.lines);
	array_free(&folder.weights);
	array_free(&folder.functions);
	array_free(&folder.line);
	buffer_free(&folder.scratch);
}
