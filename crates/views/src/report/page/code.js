// One function's code, as `code.rs` and `registers.rs` write it, and the questions that the page asks of it.

const FILE_SIZE = 2048;
const FILE_STARTS = { s: 0, v: FILE_SIZE, a: 2 * FILE_SIZE };
const SPECIAL_REGISTERS = { vcc: [106, 2], vcc_lo: [106, 1], vcc_hi: [107, 1], m0: [124, 1] };
const REGISTER = /\b(?:([vsa])(?:(\d+)(?:\.[lh])?\b|\[(\d+):(\d+)\])|vcc(?:_lo|_hi)?\b|m0\b)/g;
const SEVERITIES = ['error', 'warning', 'note'];

const overlap = (a, b) => a.first < b.first + b.count && b.first < a.first + a.count;

class Code {
  constructor(data) {
    Object.assign(this, data);
    this.length = this.texts.length;
    this.offsets = new Uint32Array(this.length + 1);
    this.words.forEach(
      (words, index) => (this.offsets[index + 1] = this.offsets[index] + (4 * (words.length + 1)) / 9),
    );
    this.vectors = this.vgprs.map((count, index) => count + this.agprs[index]);
    this.mostVectors = largest(this.vectors);
    this.findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
    this.findingsAt = new Map();
    this.findings.forEach(finding => addTo(this.findingsAt, finding.at, finding));
    this.awaitedBy = new Map();
    for (const [wait, retired] of Object.entries(this.waits)) {
      retired.forEach(([operation, counter]) => addTo(this.awaitedBy, operation, [Number(wait), counter]));
    }
    this.heat = this.trace?.latency ?? this.trace?.cost;
    if (this.heat) [this.totalHeat, this.mostHeat] = [sum, largest].map(of => of(this.heat));
  }

  addressOf(index) {
    return (BigInt(this.address) + BigInt(this.offsets[index])).toString(16).padStart(4, '0');
  }

  /** The instruction at an address in hexadecimal, or `null`. */
  indexAt(address) {
    const [, digits] = /^(?:0x)?([0-9a-f]+)$/i.exec(address ?? '') ?? [];
    const offset = digits ? Number(BigInt(`0x${digits}`) - BigInt(this.address)) : -1;
    const index = partitionPoint(this.offsets, other => other < offset);
    return index < this.length && this.offsets[index] === offset ? index : null;
  }

  kindOf(index) {
    return this.kindNames[this.kinds[index]];
  }

  blockOf(index) {
    return partitionPoint(this.blocks, block => block.last < index);
  }

  blockName(block) {
    const { first } = this.blocks[block];
    return block === 0 ? 'entry' : (this.labels[first] ?? this.addressOf(first));
  }

  loopDepth(index) {
    return this.loops[this.blocks[this.blockOf(index)].loop]?.depth ?? 0;
  }

  /** The instruction that a branch goes to, or `null`. */
  targetOf(index) {
    const block = this.blocks[this.blockOf(index)];
    return block.last === index && block.taken !== null ? this.blocks[block.taken].first : null;
  }

  /** The number of an instruction's source line in `source.lines`, if it has one. */
  lineOf(index) {
    return this.source.starts[partitionPoint(this.source.starts, ([start]) => start <= index) - 1]?.[1];
  }

  operandsOf(index) {
    return this.operands[index].map(bits => ({
      first: bits >> 9,
      count: (bits >> 3) & 63,
      isImplicit: !!(bits & 4),
      writes: !!(bits & 2),
      reads: !!(bits & 1),
    }));
  }

  /** The registers in an instruction's text, each with its `name`, its place `at`, and what is done to it. */
  registersOf(index) {
    const operands = this.operandsOf(index);
    const unclaimed = operands.filter(operand => !operand.isImplicit);
    return [...this.texts[index].matchAll(REGISTER)].flatMap(
      ({ 0: name, 1: file, 2: only, 3: low, 4: high, index: at }) => {
        const [first, count] = SPECIAL_REGISTERS[name] ?? [
          FILE_STARTS[file] + Number(only ?? low),
          only ? 1 : high - low + 1,
        ];
        // The text leaves out the top bits that `s_set_vgpr_msb` gives.
        const fits = operand => (operand.first & ~0x300) === first;
        const place = unclaimed.findIndex(fits);
        const operand = place >= 0 ? unclaimed.splice(place, 1)[0] : operands.find(fits);
        return operand ? [{ ...operand, count, name, at }] : [];
      },
    );
  }

  /** The values that an instruction writes to `registers`, each with the instructions that use it. */
  valuesOf(index, registers) {
    const value = ([first, count, ...distances]) => ({ first, count, index, uses: distances.map(it => index + it) });
    return this.values[index].map(value).filter(it => !registers || overlap(it, registers));
  }

  /** The values in `registers` that an instruction may read. */
  valuesSeenBy(index, registers) {
    if (!this.seenBy) {
      this.seenBy = new Map();
      for (let writer = 0; writer < this.length; writer++) {
        for (const value of this.valuesOf(writer)) value.uses.forEach(user => addTo(this.seenBy, user, value));
      }
    }
    return (this.seenBy.get(index) ?? []).filter(value => overlap(value, registers));
  }

  /** The definitions and uses of what an operand holds. */
  chainOf(index, register) {
    const read = register.reads ? this.valuesSeenBy(index, register) : [];
    const followed = register.writes ? this.valuesOf(index, register) : read;
    const isInput = register.reads && read.length === 0;
    const readsInput = other =>
      this.operandsOf(other).some(it => it.reads && overlap(it, register)) &&
      this.valuesSeenBy(other, register).length === 0;
    const uses =
      isInput && !register.writes ? [...this.texts.keys()].filter(readsInput) : followed.flatMap(it => it.uses);
    const inOrder = indices => [...new Set(indices)].sort((a, b) => a - b);
    return { isInput, definitions: inOrder(read.map(it => it.index)), uses: inOrder(uses) };
  }

  /** Lists of the instructions that have to do with one: `{title, role, entries: [[index, tag]]}`. */
  relationsOf(index, register) {
    const list = (title, role, indices) => ({ title, role, entries: indices.map(other => [other]) });
    if (register) {
      if (!this.values) return [{ title: 'This code has too many values in one register to follow', entries: [] }];
      const { isInput, definitions, uses } = this.chainOf(index, register);
      return [
        isInput && { title: `${register.name} comes from outside the function`, entries: [] },
        definitions.length && list(`${register.name} is defined by`, 'defines', definitions),
        list(
          `${register.writes ? 'The new' : 'This'} ${register.name} is ${uses.length ? 'used by' : 'never used'}`,
          'uses',
          uses,
        ),
      ].filter(Boolean);
    }
    const [retired, target, block] = [this.waits[index], this.targetOf(index), this.blockOf(index)];
    const sources = this.blocks[block].first === index ? this.blocks.filter(other => other.taken === block) : [];
    const others = (this.findingsAt.get(index) ?? []).flatMap(finding => finding.others);
    return [
      others.length && { title: 'Also involved', role: 'involved', entries: others },
      retired && {
        title: retired.length ? 'Waits for' : 'Waits for nothing that is pending',
        role: 'awaited',
        entries: retired,
      },
      this.awaitedBy.has(index) && { title: 'Awaited by', role: 'awaited', entries: this.awaitedBy.get(index) },
      target !== null && list('Goes to', 'joined', [target]),
      sources.length &&
        list(
          'Reached from',
          'joined',
          sources.map(source => source.last),
        ),
    ].filter(Boolean);
  }
}
