#include "tool/probe/probed_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "tool/base/fatal.h"

struct probed_file *pin_file(probed_file_list *files, const struct image_file *file)
{
	struct probed_file pinned = {file};

	array_for_each(known, files)
		if (known->file == file)
			return known;
	pinned.fd = open(file->open_path, O_PATH | O_CLOEXEC);
	if (pinned.fd < 0 || fstat(pinned.fd, &pinned.status) < 0)
		die("cannot open %s to probe it: %s; check that the target still has it",
		    file->path, strerror(errno));
	must(array_push(files, pinned));
	return &files->items[files->count - 1];
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
	return is_same_inode(before, now) && before->st_mtim.tv_sec == now->st_mtim.tv_sec &&
	       before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

/* A record has a build id in place of the inode, and a copy has the same: so the path must tell. */
void notice_load(probed_file_list *files, pid_t pid, const char *path)
{
	char rooted[PATH_MAX + 32];
	struct stat status;
	bool is_seen_by_process, exists;

	snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", pid, path);
	is_seen_by_process = stat(rooted, &status) == 0;
	exists = is_seen_by_process || stat(path, &status) == 0;
	array_for_each(probed, files) {
		const struct image_file *file = probed->file;
		bool has_its_name = strcmp(basename(file->path), basename(path)) == 0;
		bool shares_our_root = strcmp(file->path, file->open_path) == 0;

		probed->was_loaded |=
			has_its_name || (exists && is_same_inode(&probed->status, &status));
		if (has_its_name && exists && (is_seen_by_process || shares_our_root))
			probed->has_namesake |= !is_unchanged(&probed->status, &status);
	}
}

void probed_files_free(probed_file_list *files)
{
	array_for_each(probed, files)
		close(probed->fd);
	array_free(files);
}
