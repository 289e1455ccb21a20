; 64-bit words from 64-bit words. The constants are taken from the examples.

(Start (_ BitVec 64) (
  (Variable (_ BitVec 64)) (Constant (_ BitVec 64))
  (bvnot Start) (bvneg Start) (bvand Start Start) (bvor Start Start) (bvxor Start Start)
  (bvadd Start Start) (bvsub Start Start) (bvmul Start Start) (bvudiv Start Start) (bvurem Start Start)
  (bvshl Start Start) (bvlshr Start Start) (bvashr Start Start) (ite Test Start Start)))

(Test Bool ((= Start Start) (bvult Start Start) (bvslt Start Start)))
