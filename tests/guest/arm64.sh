# shellcheck shell=dash
# Tests of the program for the arm64 guest, which has a PMU.

test_the_default_event_is_cycles() {
	perch record -- stacks realigned 50
	perch info >shown
	grep -q cycles shown
	[ "$(weight ';main;realigned;aligned_and_variable;spin')" -ge 50 ]
}

test_stat_counts_hardware_events() {
	perch stat -o shown -- stacks realigned 50
	cat shown
	perch stat -x, -o counts -e cycles:u,instructions:u -- stacks realigned 50
	[ "$(counted instructions)" -gt 10000000 ]
	[ "$(counted cycles)" -gt 10000000 ]
}

test_list_shows_the_events_of_the_pmu() {
	perch list >shown
	grep -q inst_retired shown
}

test_kprobes_count_a_child_once() {
	perch stat -x, -o counts -e kprobe:__arm64_sys_getpgid -- calls child
	[ "$(counted getpgid)" = 200 ]
}
