/* One entry of a vector, through an index of a restriction. `coded` says which flags can occur. */
#pragma once

INLINE Number *AddressOfEntry(const FieldArguments *field, int coded, int index, int shift)
{
  if (!coded) return field->data + (index + shift);
  return (IndexFlags(index) & INDEX_GHOST ? field->ghosts : field->data) + (IndexOffset(index) + shift);
}

/* On the diagonal, an entry's sign meets itself. */
INLINE Number SignOfEntry(int coded, int index)
{
  return !DIAGONAL && (coded & INDEX_FLIPPED) && (IndexFlags(index) & INDEX_FLIPPED) ? -1 : 1;
}

INLINE Number ReadEntry(const FieldArguments *field, int coded, int index, int shift)
{
  return index == INDEX_MASKED ? 0
                               : SignOfEntry(coded, index) * LoadReadOnly(AddressOfEntry(field, coded, index, shift));
}

INLINE void AddEntry(const FieldArguments *field, int coded, int index, int shift, Number value)
{
  ADD_IF(index != INDEX_MASKED, AddressOfEntry(field, coded, index, shift), SignOfEntry(coded, index) * value);
}
