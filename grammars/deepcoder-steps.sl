; The statements of DeepCoder as Balog et al. defined it, one production each, spelt in the operators of deepcoder.sl.
; It has 10 maps and 4 tests where that grammar has 28 and 42, so a search goes deeper in it.

(List List (
  (Variable List)
  (take List Number) (drop List Number) (sort List) (reverse List)
  (filterSt List 0) (filterGt List 0) (filterMod List 2) (filterNmod List 2)
  (mapPlus List 1) (mapPlus List -1) (mapMult List -1) (mapPow List 2)
  (mapMult List 2) (mapMult List 3) (mapMult (mapMult List 2) 2)
  (mapDiv List 2) (mapDiv List 3) (mapDiv (mapDiv List 2) 2)
  (zipwithPlus List List) (zipwithMinus List List) (zipwithMult List List) (zipwithMax List List) (zipwithMin List List)
  (scanl1Plus List) (scanl1Minus List) (scanl1Mult List) (scanl1Max List) (scanl1Min List)))

(Number Int (
  (Variable Int)
  (maximum List) (minimum List) (sum List) (first List) (last List) (first (drop List Number))
  (countSt List 0) (countGt List 0) (countMod List 2) (countNmod List 2)))
