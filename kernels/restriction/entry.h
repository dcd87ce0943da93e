/* One entry of a vector, through an index of a restriction. `coded` says which flags can occur. */
#pragma once

/* The offset of an owned entry, with either sign; negative for the others. */
INLINE int OwnedOffset(int coded, int index)
{
  const int decoded = coded & INDEX_GHOST && index & 1 ? -1 : (-2 - index) >> 2; /* negative unless it is a code */

  return coded & INDEX_FLIPPED && decoded > index ? decoded : index;
}

INLINE Number *AddressOfEntry(const FieldArguments *field, int coded, int index, int shift)
{
  if (!(coded & INDEX_GHOST)) return field->data + (OwnedOffset(coded, index) + shift);
  return (IndexFlags(index) & INDEX_GHOST ? field->ghosts : field->data) + (IndexOffset(index) + shift);
}

/* Without ghosts, every code has a sign. On the diagonal, an entry's sign meets itself. */
INLINE Number WithSign(int coded, int index, Number value)
{
  const int flipped = coded & INDEX_GHOST ? IndexFlags(index) & INDEX_FLIPPED : index < 0;

  return !DIAGONAL && coded & INDEX_FLIPPED && flipped ? -value : value;
}

INLINE Number ReadEntry(const FieldArguments *field, int coded, int index, int shift)
{
  return WithSign(coded, index, index == INDEX_MASKED ? 0 : LoadReadOnly(AddressOfEntry(field, coded, index, shift)));
}

INLINE void AddEntry(const FieldArguments *field, int coded, int index, int shift, Number value)
{
  ADD_IF(index != INDEX_MASKED, AddressOfEntry(field, coded, index, shift), WithSign(coded, index, value));
}
