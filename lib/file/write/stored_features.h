/* The feature sections that a recording is given: its origin, events, formats and build ids. */
#ifndef LIB_FILE_STORED_FEATURES_H
#define LIB_FILE_STORED_FEATURES_H

#include "lib/file/write/stored_events.h"

struct stored_feature {
	unsigned bit;
	struct buffer body;
};

/* In the order of their bits. */
typedef ARRAY(struct stored_feature) feature_list;

struct feature_facts {
	struct perch_session *session;
	const struct stored_events *events;
	int compression_level;
	uint64_t first_sample_ns, last_sample_ns; /* 0 until the end */
	const struct buffer *extension;		  /* the body of our own feature, or NULL */
};

/* False when memory runs out. Free the list even then. */
bool stored_features_make(feature_list *features, const struct feature_facts *facts);
void stored_features_free(feature_list *features);

#endif
