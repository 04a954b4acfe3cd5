#include "tool/output/formats.h"

#include "tool/output/export/folded.h"
#include "tool/output/export/pprof.h"
#include "tool/output/export/trace_event.h"
#include "tool/output/summary.h"
#include "tool/output/web/html.h"

void print_profile(struct out *out, enum format format, const struct profile *profile,
		   const struct selection *selection)
{
	warn_caveats(profile);
	if (format == FORMAT_FOLDED)
		print_folded(out, profile, selection);
	else if (format == FORMAT_HTML)
		print_html(out, profile, selection);
	else if (format == FORMAT_PPROF)
		print_pprof(out, profile, selection);
	else
		print_trace_events(out, profile, selection);
}
