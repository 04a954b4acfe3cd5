#include "tool/probe/instruction.h"

#include <string.h>

#define X86_MAX_SIZE 15

/*
 * What follows each x86-64 opcode:
 *	.  nothing		m  a ModRM operand	p  (it is a prefix)	x  (invalid)
 *	b  1 byte		w  2 bytes		e  3 bytes		d  4 bytes
 *	z  2 or 4 bytes		v  2, 4 or 8 bytes	o  an address
 *	B  m, then b		Z  m, then z		g, G  m, and b or z if it is a test
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxxmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "oooo....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "p.pp..gG......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmmm...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

enum opcode_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_EVEX5 = 5, MAP_EVEX6 };

struct x86 {
	uint8_t bytes[2 * X86_MAX_SIZE]; /* padded with zeros, so that reading needs no checks */
	size_t size;
	bool short_operand, short_address, wide, no_track;
	enum opcode_map map;
	uint8_t opcode, modrm, sib;
	bool rip_relative, has_base;
};

static void read_prefixes(struct x86 *x86)
{
	for (; x86->size < X86_MAX_SIZE && one_byte_forms[x86->bytes[x86->size]] == 'p';
	     x86->size++) {
		uint8_t prefix = x86->bytes[x86->size];

		x86->short_operand |= prefix == 0x66;
		x86->short_address |= prefix == 0x67;
		x86->no_track |= prefix == 0x3e;
		x86->wide = (prefix & 0xf8) == 0x48;
	}
}

/* Returns its form. */
static char read_opcode(struct x86 *x86)
{
	const uint8_t *next = x86->bytes + x86->size;

	if (next[0] == 0x0f) {
		x86->map = next[1] == 0x38 ? MAP_0F38 : next[1] == 0x3a ? MAP_0F3A : MAP_0F;
		x86->size += x86->map == MAP_0F ? 1 : 2;
	} else if (next[0] == 0xc5) { /* VEX */
		x86->map = MAP_0F;
		x86->size += 2;
	} else if (next[0] == 0xc4 || next[0] == 0x62) { /* long VEX, and EVEX */
		x86->map = next[1] & (next[0] == 0xc4 ? 0x1f : 0x07);
		x86->size += next[0] == 0xc4 ? 3 : 4;
		if (x86->map == MAP_ONE_BYTE)
			return 'x';
	} else if (next[0] == 0x8f && (next[1] & 0x38)) { /* AMD's XOP */
		return 'x';
	}
	x86->opcode = x86->bytes[x86->size++];
	switch (x86->map) {
	case MAP_ONE_BYTE:
		return one_byte_forms[x86->opcode];
	case MAP_0F:
		return two_byte_forms[x86->opcode];
	case MAP_0F3A:
		return 'B';
	case MAP_0F38:
	case MAP_EVEX5:
	case MAP_EVEX6:
		return 'm';
	}
	return 'x';
}

static void read_operand(struct x86 *x86)
{
	unsigned mode, base;

	x86->modrm = x86->bytes[x86->size++];
	mode = x86->modrm >> 6;
	base = x86->modrm & 7;
	x86->rip_relative = mode == 0 && base == 5;
	if (mode != 3 && base == 4) {
		x86->sib = x86->bytes[x86->size++];
		base = x86->sib & 7;
	}
	x86->has_base = mode != 0 || base != 5;
	x86->size += mode == 1 ? 1 : mode == 2 || !x86->has_base ? 4 : 0;
}

static unsigned operation(const struct x86 *x86)
{
	return x86->modrm >> 3 & 7;
}

static size_t immediate_size(const struct x86 *x86, char form)
{
	size_t full = x86->short_operand && !x86->wide ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return x86->wide ? 8 : full;
	case 'o':
		return x86->short_address ? 4 : 8;
	case 'g':
		return operation(x86) < 2 ? 1 : 0;
	case 'G':
		return operation(x86) < 2 ? full : 0;
	default:
		return 0;
	}
}

static enum flow x86_flow(const struct x86 *x86)
{
	unsigned scale = 1U << (x86->sib >> 6);
	uint8_t opcode = x86->opcode;

	if (x86->map == MAP_0F && opcode == 0x1e && x86->modrm == 0xfa)
		return FLOW_LANDING;
	if (x86->map != MAP_ONE_BYTE)
		return x86->map == MAP_0F && opcode >> 4 == 8 ? FLOW_JUMP : FLOW_ONWARD;
	if (opcode == 0xc3 || opcode == 0xc2)
		return FLOW_RETURN;
	if (opcode >> 4 == 7 || opcode == 0xe9 || opcode == 0xeb || (opcode & 0xfc) == 0xe0)
		return FLOW_JUMP;
	if (opcode == 0x63 && scale == 4)
		return FLOW_TABLE_LOAD;
	if (opcode != 0xff || operation(x86) != 4)
		return FLOW_ONWARD;
	if (x86->rip_relative)
		return FLOW_SLOT_JUMP;
	return x86->no_track || (!x86->has_base && scale == 8) ? FLOW_TABLE_JUMP
							       : FLOW_COMPUTED_JUMP;
}

struct instruction decode_x86_64(const uint8_t *code, size_t size, uint64_t address)
{
	struct instruction instruction = {0};
	struct x86 x86 = {0};
	int32_t distance;
	char form;

	size = MIN(size, X86_MAX_SIZE);
	memcpy(x86.bytes, code, size);
	read_prefixes(&x86);
	form = read_opcode(&x86);
	if (strchr("mBZgG", form))
		read_operand(&x86);
	x86.size += immediate_size(&x86, form);
	if (form == 'x' || x86.size > size)
		return instruction;
	instruction = (struct instruction){x86.size, x86_flow(&x86)};
	if (instruction.flow != FLOW_JUMP && instruction.flow != FLOW_SLOT_JUMP)
		return instruction;
	if (form == 'b')
		distance = (x86.bytes[x86.size - 1] ^ 0x80) - 0x80;
	else
		memcpy(&distance, x86.bytes + x86.size - sizeof(distance), sizeof(distance));
	instruction.target = address + x86.size + (uint64_t)(int64_t)distance;
	return instruction;
}

static uint64_t signed_field(uint32_t word, unsigned shift, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);

	return ((word >> shift & (2 * sign - 1)) ^ sign) - sign;
}

/* A PLT entry starts with "adrp x16, PAGE; ldr x17, [x16, OFFSET]". */
static bool is_plt_entry(const uint32_t words[2], uint64_t address, uint64_t *slot)
{
	uint64_t pages = signed_field(words[0], 5, 19) << 2 | (words[0] >> 29 & 3);

	*slot = (((address >> 12) + pages) << 12) + (words[1] >> 10 & 0xfff) * 8;
	return (words[0] & 0x9f00001f) == 0x90000010 && (words[1] & 0xffc003ff) == 0xf9400211;
}

struct instruction decode_arm64(const uint8_t *code, size_t size, uint64_t address)
{
	static const struct {
		uint32_t mask, bits;
		enum flow flow;
		unsigned shift, width; /* of the distance, in words */
	} patterns[] = {
		{0xfffffc1f, 0xd65f0000, FLOW_RETURN},	      /* ret */
		{0xfffffbff, 0xd65f0bff, FLOW_RETURN},	      /* retaa, retab */
		{0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},   /* b */
		{0xff000000, 0x54000000, FLOW_JUMP, 5, 19},   /* b.cond */
		{0x7e000000, 0x34000000, FLOW_JUMP, 5, 19},   /* cbz, cbnz */
		{0x7e000000, 0x36000000, FLOW_JUMP, 5, 14},   /* tbz, tbnz */
		{0xfffffc1f, 0xd61f0000, FLOW_COMPUTED_JUMP}, /* br */
		{0x9f000000, 0x10000000, FLOW_TABLE_LOAD},    /* adr */
		{0xffffff3f, 0xd503241f, FLOW_LANDING},	      /* bti */
	};
	struct instruction instruction = {sizeof(uint32_t)};
	uint32_t words[2] = {0};
	uint64_t slot;

	if (size < instruction.size)
		return (struct instruction){0};
	memcpy(words, code, MIN(size, sizeof(words)));
	if (is_plt_entry(words, address, &slot))
		return (struct instruction){instruction.size, FLOW_SLOT_JUMP, slot};
	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		if ((words[0] & patterns[i].mask) != patterns[i].bits)
			continue;
		instruction.flow = patterns[i].flow;
		if (instruction.flow == FLOW_JUMP)
			instruction.target =
				address + instruction.size * signed_field(words[0],
									  patterns[i].shift,
									  patterns[i].width);
	}
	return instruction;
}

bool is_x86_repeated_string(const uint8_t *code, size_t size)
{
	bool repeats = false;

	for (size_t i = 0; i < size; i++) {
		uint8_t byte = code[i];

		if (byte == 0xf2 || byte == 0xf3)
			repeats = true;
		else if (byte != 0x66 && (byte & 0xf0) != 0x40) /* the operand's size, and REX */
			return repeats && ((byte >= 0xa4 && byte <= 0xa7) || /* movs, cmps */
					   (byte >= 0xaa && byte <= 0xaf));  /* stos, lods, scas */
	}
	return false;
}
